#include "preload/intercept/other_namespaces.h"

#include "collector/recording/note.h"
#include "collector/recording/recorder.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <string.h>

/* As many as the C library has room for. */
enum { NAMESPACES = 16 };

/* An open library of each. The static runtime loads the driver only at its first call. */
static struct link_map *_Atomic members[NAMESPACES];
static _Atomic pid_t user;

/* It runs under dl_iterate_phdr for the sake of the loader's lock, which guards these lists too. */
static int any_has_driver(struct dl_phdr_info *module, size_t size, void *has_driver)
{
    (void)module;
    (void)size;
    for (size_t id = 0; id < NAMESPACES; id++) {
        const struct link_map *map = members[id];

        while (map && map->l_prev)
            map = map->l_prev;
        for (; map; map = map->l_next)
            if (strncmp(basename(map->l_name), "libcuda.so", strlen("libcuda.so")) == 0)
                *(bool *)has_driver = true;
    }
    return 1;
}

__attribute__((destructor)) static void look_for_driver(void)
{
    static const char text[] = "a library opened with dlmopen has loaded a CUDA driver of its own, "
                               "so its allocations and GPU work are missing; open it with dlopen, "
                               "and RTLD_DEEPBIND if it needs its own symbols";
    static atomic_bool has_told;
    bool has_driver = false;
    int saved = errno;

    if (user && user == getpid() && !has_told)
        dl_iterate_phdr(any_has_driver, &has_driver);
    if (has_driver && !atomic_exchange(&has_told, true)) {
        recorder_warn("%s", text);
        if (recorder_is_open())
            note_write(NOTE_OTHER, "%s", text);
    }
    errno = saved;
}

bool other_namespaces_note(void *handle)
{
    Lmid_t id = LM_ID_BASE;
    struct link_map *map;

    if (dlinfo(handle, RTLD_DI_LMID, &id) != 0 || id == LM_ID_BASE ||
        dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0)
        return false;
    members[id % NAMESPACES] = map;
    user = getpid();
    look_for_driver();
    return true;
}

void other_namespaces_before_close(void *handle)
{
    Lmid_t id = LM_ID_BASE;

    if (!user || dlinfo(handle, RTLD_DI_LMID, &id) != 0 || id == LM_ID_BASE)
        return;
    look_for_driver();
    members[id % NAMESPACES] = NULL;
}
