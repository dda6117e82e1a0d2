#include "report/symbols/device_owners.h"

#include "report/util/arena.h"

#include <fnmatch.h>

/* Beyond what host code knows. Here the path must tell, since there is no function's name. */
static const struct {
    const char *pattern;
    enum owner owner;
} headers[] = {
    /* The toolkit's folder, as nvcc names it and as it is commonly installed. */
    {"*/targets/*-linux/include/*", OWNER_CUDA},
    {"*/bin/..*/include/*", OWNER_CUDA},
    {"/usr/local/cuda*/include/*", OWNER_CUDA},
    /* Its headers, wherever it is. */
    {"*/sm_[0-9][0-9]_*.h*", OWNER_CUDA},
    {"*/include/device_*functions.h*", OWNER_CUDA},
    {"*/include/vector_functions.h*", OWNER_CUDA},
    {"*/include/texture_*_functions.h", OWNER_CUDA},
    {"*/include/surface_*functions.h", OWNER_CUDA},
    {"*/include/cuda_[bf][fp][0-9]*.h*", OWNER_CUDA},
    {"*/include/cuda_awbarrier*", OWNER_CUDA},
    {"*/include/cuda_pipeline*", OWNER_CUDA},
    {"*/include/cooperative_groups[./]*", OWNER_CUDA},
    {"*/include/cuComplex.h", OWNER_CUDA},
    {"*/include/curand_*", OWNER_CUDA},
    /* Libraries of templates, also where a project has its own copy. */
    {"*/thrust/thrust/*", OWNER_TEMPLATES},
    {"*/cub/cub/*", OWNER_TEMPLATES},
    {"*/desul/atomics/*", OWNER_TEMPLATES},
    {"*/experimental/__p[0-9]*_bits/*", OWNER_TEMPLATES},
    {"*/include/RAJA/*", OWNER_TEMPLATES},
    {"*/include/camp/*", OWNER_TEMPLATES},
    {"*/include/cutlass/*", OWNER_TEMPLATES},
    {"*/include/cute/*", OWNER_TEMPLATES},
    {"*/site-packages/*", OWNER_SYSTEM},
    {"*/dist-packages/*", OWNER_SYSTEM},
};

enum owner device_owners_of(const char *path)
{
    struct frame frame = {.file = path};

    owners_identify(&frame);
    for (size_t i = 0; frame.owner == OWNER_USER && i < COUNT_OF(headers); i++)
        if (fnmatch(headers[i].pattern, path, 0) == 0)
            return headers[i].owner;
    return frame.owner;
}
