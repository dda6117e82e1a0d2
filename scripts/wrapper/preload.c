/* The variables that get the shim into the program. */
#include "scripts/wrapper/wrapper.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LIBRARY "libcuprof.so"

/* The loader splits LD_PRELOAD at spaces and colons, and has no way to quote them. */
static char *preloadable(char *library)
{
    if (!strpbrk(library, " :"))
        return library;

    int fd = open(library, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        fail(EXIT_OWN_FAILURE, "cannot open %s: %s", library, strerror(errno));
    free(library);
    return text_of("/proc/%d/fd/%d", (int)getpid(), fd);
}

char *preload_find_library(void)
{
    return preloadable(find_part(LIBRARY, LIBRARY));
}

static bool is_a_shim(const char *path)
{
    char *target = realpath(path, NULL);
    bool is_one = strcmp(basename(target ? target : path), LIBRARY) == 0;

    free(target);
    return is_one;
}

/* The shim of another installation, under an outer cuprof, would record every call again. */
void preload_export(const char *library)
{
    static const char nvtx[] = "NVTX_INJECTION64_PATH";
    const char *inherited = getenv("LD_PRELOAD"), *injected = getenv(nvtx);
    char *others = text_of("%s", inherited ? inherited : ""), *kept = text_of("%s", "");

    for (char *other = strtok(others, " :"); other; other = strtok(NULL, " :")) {
        char *longer = is_a_shim(other) ? text_of("%s", kept) : text_of("%s%s:", kept, other);

        free(kept);
        kept = longer;
    }

    char *all = text_of("%s%s", kept, library);

    set_variable("LD_PRELOAD", all);
    if (injected && is_a_shim(injected))
        unsetenv(nvtx);
    free(all);
    free(kept);
    free(others);
}
