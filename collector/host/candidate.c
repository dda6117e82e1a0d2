#include "collector/host/candidate.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

static int is_gpu_library(struct dl_phdr_info *info, size_t size, void *unused)
{
    static const char *const names[] = {"libcuda",     "libcublas",    "libcufft", "libcudnn",
                                        "libcusparse", "libcusolver",  "libnccl",  "libacc",
                                        "libnvomp",    "libomptarget", "libkokkos"};
    const char *slash = strrchr(info->dlpi_name, '/');

    (void)size;
    (void)unused;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strncmp(slash ? slash + 1 : info->dlpi_name, names[i], strlen(names[i])) == 0)
            return 1;
    return 0;
}

/* nvcc links the runtime statically, and gcc loads its offloading later, but both leave a section.
 */
static bool has_gpu_code(void)
{
    static const char nvcc[] = ".nv_fatbin", gcc[] = ".gnu.offload_funcs";
    int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    ElfW(Ehdr) file;
    ElfW(Shdr) names;
    char text[4096];
    ssize_t size = 0;

    if (fd < 0)
        return false;
    if (pread(fd, &file, sizeof file, 0) == sizeof file &&
        pread(fd, &names, sizeof names, (off_t)(file.e_shoff + file.e_shstrndx * sizeof names)) ==
            sizeof names)
        size = pread(fd, text, names.sh_size < sizeof text ? names.sh_size : sizeof text,
                     (off_t)names.sh_offset);
    close(fd);
    return size > 0 && (memmem(text, (size_t)size, nvcc, sizeof nvcc) ||
                        memmem(text, (size_t)size, gcc, sizeof gcc));
}

bool candidate_may_use_cuda(void)
{
    bool is_python = dlsym(RTLD_DEFAULT, "Py_GetVersion");

    dlerror();
    return is_python || dl_iterate_phdr(is_gpu_library, NULL) || has_gpu_code();
}
