#include "report/util/output.h"

#include "common/trace/format.h"
#include "report/util/escape.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Packs start like traces. */
static bool is_recording(const char *path)
{
    char magic[sizeof "CUPROF" - 1];
    FILE *file = fopen(path, "re");
    bool is_one = file && fread(magic, sizeof magic, 1, file) == 1 &&
                  memcmp(magic, TRACE_MAGIC, sizeof magic) == 0;

    if (file)
        fclose(file);
    return is_one;
}

/* It is hidden, since a reader of a whole folder, such as Spark, would take it for a result. */
static FILE *open_draft(struct output *output)
{
    const char *slash = strrchr(output->path, '/'), *name = slash ? slash + 1 : output->path;
    mode_t mask = umask(0);

    umask(mask);
    if (asprintf(&output->draft, "%.*s.%s.XXXXXX", (int)(name - output->path), output->path, name) <
        0) {
        output->draft = NULL;
        return NULL;
    }

    int fd = mkstemp(output->draft);

    return fd >= 0 && fchmod(fd, 0666 & ~mask) == 0 ? fdopen(fd, "w+") : NULL;
}

bool output_open(struct output *output, const char *path)
{
    struct stat status;

    *output = (struct output){stdout, path};
    if (!path || strcmp(path, "-") == 0)
        return true;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && is_recording(path)) {
        complain("%s holds a recorded run, which cuprof never overwrites; choose another name",
                 path);
        return false;
    }
    /* A device, a pipe or a link is written through, not replaced. */
    output->file = lstat(path, &status) == 0 && !S_ISREG(status.st_mode) ? fopen(path, "we")
                                                                         : open_draft(output);
    if (output->file)
        return true;
    complain("cannot write %s: %s", path, strerror(errno));
    free(output->draft);
    return false;
}

bool output_close(struct output *output, bool is_good)
{
    if (output->file == stdout)
        return is_good && fflush(stdout) == 0;

    bool is_written = !ferror(output->file);

    is_written &= fclose(output->file) == 0;
    if (is_good && is_written && output->draft)
        is_written = rename(output->draft, output->path) == 0;
    if (is_good && !is_written)
        complain("cannot write %s: %s", output->path, strerror(errno));
    if (output->draft && !(is_good && is_written))
        unlink(output->draft);
    free(output->draft);
    return is_good && is_written;
}
