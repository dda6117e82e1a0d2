/* Notices that Python imports torch, and starts what its version allows. */
#include "collector/recording/note.h"
#include "collector/recording/recorder.h"
#include "collector/stacks/python_attach.h"
#include "common/util/heat.h"
#include "preload/driver/real_dlsym.h"
#include "preload/frameworks/framework.h"
#include "preload/frameworks/pytorch_parts.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ENTRY_POINT "PyInit__C"

/* Of PyTorch 2. docs/pytorch.md states these. */
enum { FIRST_KNOWN_MINOR = 4, LAST_KNOWN_MINOR = 13 };

enum news { NOTHING_TO_TELL, FOLLOWS_MODELS, IS_UNKNOWN };

HOT_DATA static _Atomic enum news news;
static char version[64] = "?";

static void read_version(const char *folder)
{
    char path[PATH_MAX], line[256];

    snprintf(path, sizeof path, "%sversion.py", folder);

    FILE *file = fopen(path, "re");

    while (file && fgets(line, sizeof line, file) &&
           sscanf(line, "__version__ = %*['\"]%63[0-9A-Za-z.+]", version) != 1)
        continue;
    if (file)
        fclose(file);
}

/* 0 for any other major version. */
static int minor_version(void)
{
    return strncmp(version, "2.", 2) == 0 ? (int)strtol(version + 2, NULL, 10) : 0;
}

/* --light leaves out what costs something at each operator. */
static void start(void *library, const char *folder)
{
    bool follows_models = !process.settings.light;

    read_version(folder);

    int minor = minor_version();

    if (minor < FIRST_KNOWN_MINOR || minor > LAST_KNOWN_MINOR ||
        !pytorch_labels_start(library, folder, follows_models) ||
        (follows_models && !pytorch_autograd_start(library))) {
        news = IS_UNKNOWN;
    } else if (follows_models) {
        pytorch_weights_start(minor);
        news = FOLLOWS_MODELS;
    }
}

COLD static void tell(void)
{
    int saved = errno;
    enum news latest = atomic_exchange(&news, NOTHING_TO_TELL);

    if (latest == FOLLOWS_MODELS)
        recorder_progress()->measured |= MEASURED_LAYERS;
    if (latest == IS_UNKNOWN)
        note_write(NOTE_OTHER,
                   "PyTorch %s is not a version that cuprof knows (2.%d to 2.%d), so modules, "
                   "kinds of memory and record_function's labels are not seen",
                   version, FIRST_KNOWN_MINOR, LAST_KNOWN_MINOR);
    errno = saved;
}

void pytorch_disclose(void)
{
    if (SELDOM(atomic_load_explicit(&news, memory_order_relaxed)))
        tell();
}

/* Other packages have an extension named _C too. */
static char *package_folder(void *library)
{
    static const char ending[] = "/torch/";
    struct link_map *map;

    if (dlinfo(library, RTLD_DI_LINKMAP, &map) != 0)
        return NULL;

    size_t length = (size_t)(basename(map->l_name) - map->l_name);
    bool is_torch = length >= strlen(ending) &&
                    strncmp(map->l_name + length - strlen(ending), ending, strlen(ending)) == 0;

    return is_torch ? strndup(map->l_name, length) : NULL;
}

/* The program's own lookup comes last, so that dlerror tells of that one. */
static void *look_up(void *library, const char *name)
{
    static char *folder;
    int saved = errno;

    if (!folder && process.settings.level && strcmp(name, ENTRY_POINT) == 0 &&
        (folder = package_folder(library)) && python_attach_quietly())
        start(library, folder);
    errno = saved;
    return real_dlsym(library, name);
}

const struct framework pytorch_framework = {NULL, ENTRY_POINT, look_up};
