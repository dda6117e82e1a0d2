/* The receiving end of cuprof.h. */
#include "preload/include/cuprof.h"

#include "collector/collector.h"
#include "collector/recording/bounded.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "collector/recording/window.h"
#include "preload/intercept/lifecycle.h"
#include "preload/light/light.h"
#include "preload/pool/cache.h"

#include <errno.h>

EXPORT void cuprof_receive(int request, const void *pointer, const char *text);

static void flush(void)
{
    light_flush();
    collector_flush();
}

void cuprof_receive(int request, const void *pointer, const char *text)
{
    bool was_inside = this_thread.is_inside, is_active = lifecycle_is_active() && !was_inside;
    int saved = errno;

    this_thread.is_inside = true;
    recorder_prepare();
    if (request == CUPROF_REQUEST_START || request == CUPROF_REQUEST_STOP)
        window_set_started(request == CUPROF_REQUEST_START);
    else if (is_active && request == CUPROF_REQUEST_FLUSH)
        flush();
    else if (is_active && request == CUPROF_REQUEST_TRIM)
        cache_trim();
    else if (is_active && request == CUPROF_REQUEST_NAME && pointer && text)
        recorder_write(&(struct record){RECORD_NAME, .name = {.time = recorder_now(),
                                                              .address = (uintptr_t)pointer,
                                                              .name = bounded_name(text)}});
    this_thread.is_inside = was_inside;
    errno = saved;
}
