/* Linux refuses some changes of namespace to a process that has a second thread. */
#include "collector/collector.h"
#include "collector/recording/recorder.h"
#include "preload/driver/real_dlsym.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

static int (*next_unshare)(int flags);
static int (*next_setns)(int fd, int type);
static pid_t owner;

static void become_owner(void)
{
    owner = getpid();
}

/* Ahead of time, since a child of clone or vfork may call these and must not enter the loader. */
__attribute__((constructor)) static void find_next(void)
{
    *(void **)&next_unshare = real_dlsym(RTLD_NEXT, "unshare");
    *(void **)&next_setns = real_dlsym(RTLD_NEXT, "setns");
    become_owner();
    pthread_atfork(NULL, NULL, become_owner);
}

static void prepare(bool needs_one_thread)
{
    int saved = errno;

    if (!owner)
        find_next();
    if (needs_one_thread && getpid() == owner)
        collector_leave_one_thread();
    errno = saved;
}

EXPORT int unshare(int flags)
{
    prepare(flags & (CLONE_NEWUSER | CLONE_THREAD | CLONE_SIGHAND | CLONE_VM));
    return next_unshare(flags);
}

EXPORT int setns(int fd, int nstype)
{
    prepare(true);
    return next_setns(fd, nstype);
}
