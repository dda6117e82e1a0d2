/* Programs that load real machine code, which only the simulated driver can run as they ask. */
#include "tests/e2e/programs/support.h"

enum { LARGEST_IMAGE = 4 << 20 };

/* Loads the file that IMAGE names, and spoils its copy as a program that frees it would. */
static CUmodule load_image(void)
{
    static char image[LARGEST_IMAGE];
    FILE *file = fopen(getenv("IMAGE"), "rb");
    CUmodule module;

    MUST(!file || !fread(image, 1, sizeof image, file) || fclose(file));
    MUST(cuModuleLoadData(&module, image));
    if (!getenv("KEEP_IMAGE"))
        memset(image, 0xff, sizeof image);
    return module;
}

/* The argument is a list such as "first:20000,second:30": kernels, and their microseconds. */
SCENARIO(loaded_code)
{
    CUmodule module = load_image();
    char *list = strdup(argument), *rest = list;

    for (char *item; (item = strsep(&rest, ","));) {
        CUfunction kernel;

        MUST(cuModuleGetFunction(&kernel, module, strsep(&item, ":")));

        uint64_t none = 0, ns = strtoull(item, NULL, 10) * 1000;

        MUST(cuLaunchKernel(kernel, 4096, 1, 1, 256, 1, 1, 0, NULL, (void *[]){&none, &none, &ns},
                            NULL));
        MUST(cuCtxSynchronize());
    }
    free(list);
    MUST(cuModuleUnload(module));
    support_pause();
}
