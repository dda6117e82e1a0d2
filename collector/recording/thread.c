#include "collector/recording/thread.h"

#include <sys/syscall.h>
#include <unistd.h>

_Thread_local struct thread this_thread __attribute__((tls_model("initial-exec")));

uint32_t thread_id(void)
{
    if (!this_thread.id)
        this_thread.id = (uint32_t)syscall(SYS_gettid);
    return this_thread.id;
}

bool thread_sample(uint32_t period)
{
    this_thread.random = this_thread.random * 1664525U + 1013904223U;
    return (this_thread.random >> 16) % period == 0;
}
