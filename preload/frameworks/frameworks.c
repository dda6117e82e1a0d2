#include "preload/driver/real_dlsym.h"
#include "preload/frameworks/framework.h"

#include <stddef.h>

extern const struct framework kokkos_framework, pytorch_framework, jax_framework, cupy_framework,
    rmm_framework;

static const struct framework *const frameworks[] = {
    &kokkos_framework, &pytorch_framework, &jax_framework, &cupy_framework, &rmm_framework, NULL};

void frameworks_prepare(void)
{
    for (const struct framework *const *each = frameworks; *each; each++)
        if ((*each)->prepare)
            (*each)->prepare();
}

void frameworks_on_start(const struct dl_phdr_info *library)
{
    for (const struct framework *const *each = frameworks; *each; each++)
        if ((*each)->on_start)
            (*each)->on_start(library);
}

/* Without strncmp, which a sanitizer that is still starting may have intercepted. */
RUNS_EARLY const struct framework *frameworks_find(const char *name)
{
    for (const struct framework *const *each = frameworks; *each; each++) {
        const char *prefix = (*each)->prefix;
        size_t same = 0;

        while (prefix && prefix[same] && prefix[same] == name[same])
            same++;
        if (prefix && !prefix[same])
            return *each;
    }
    return NULL;
}
