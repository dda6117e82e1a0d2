/* The loader's lock is held while a library's file is opened, and while its constructors run. */
#include "tests/e2e/programs/support.h"

#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/time.h>

void in_constructor(void);

static void *make_first_calls(void *unused)
{
    CUdeviceptr block;
    char text[512] = "";

    nvtxRangePushA("warm-up");
    MUST(cuCtxSetCurrent(context));
    MUST(cuMemAlloc(&block, 3000));
    MUST(cuMemcpyHtoD(block, text, sizeof text));
    support_launch(inspect, block, sizeof text, MS, support_stream());
    MUST(cuCtxSynchronize());
    MUST(cuMemFree(block));
    nvtxRangePop();
    return unused;
}

void in_constructor(void)
{
    support_in_threads(make_first_calls, 1, 0);
}

/* The argument is a library whose constructor calls the function above. */
SCENARIO(constructor_waits_for_thread)
{
    MUST(!dlopen(argument, RTLD_NOW));
}

static void quit(int number)
{
    (void)number;
    exit(7); // NOLINT(bugprone-signal-handler,cert-sig30-c,cert-msc54-cpp): programs do this
}

/* Nobody writes to the pipe, so it opens as slowly as a file on a server that is down. */
SCENARIO(exit_while_opening)
{
    MUST(mkfifo("slow.so", 0600));
    support_sleep(support_is("late") ? 500 : 0);
    signal(SIGALRM, quit);
    MUST(setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 400000}, NULL));
    support_launch(inspect, 0, 0, 200 * MS, NULL);
    dlopen("./slow.so", RTLD_NOW); /* line: opens */
}

SCENARIO(opens_late)
{
    support_sleep(300);
    MUST(!dlopen(argument, RTLD_NOW | RTLD_GLOBAL));
    support_sleep(500);
}
