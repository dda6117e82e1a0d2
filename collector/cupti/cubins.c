#include "collector/cupti/cubins.h"

#include "collector/cupti/library.h"
#include "collector/recording/hash.h"
#include "collector/recording/intern.h"
#include "collector/recording/recorder.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

enum { MAX_KEPT_BYTES = 256 << 20 };

struct cubin {
    struct cubin *next;
    uint64_t crc;
    size_t size;
    char bytes[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct cubin *cubins;
static size_t kept_bytes;

static const struct cubin *find(uint64_t crc)
{
    struct cubin *cubin;

    pthread_mutex_lock(&lock);
    LL_SEARCH_SCALAR(cubins, cubin, crc, crc);
    pthread_mutex_unlock(&lock);
    return cubin;
}

void cubins_keep(const void *bytes, size_t size)
{
    static const char section[] = ".debug_line";
    CUpti_GetCubinCrcParams crc = {CUpti_GetCubinCrcParamsSize, size, bytes, 0};

    if (!bytes || !memmem(bytes, size, section, sizeof section) ||
        cupti.GetCubinCrc(&crc) != CUPTI_SUCCESS || find(crc.cubinCrc))
        return;
    pthread_mutex_lock(&lock);

    struct cubin *cubin = kept_bytes + size > MAX_KEPT_BYTES ? NULL : malloc(sizeof *cubin + size);

    if (cubin) {
        cubin->crc = crc.cubinCrc;
        cubin->size = size;
        memcpy(cubin->bytes, bytes, size);
        kept_bytes += size;
        LL_PREPEND(cubins, cubin);
    }
    pthread_mutex_unlock(&lock);
}

static void locate(const struct cubin *cubin, const char *function, struct record_instruction *out)
{
    CUpti_GetSassToSourceCorrelationParams query = {
        .size = CUpti_GetSassToSourceCorrelationParamsSize,
        .cubin = cubin->bytes,
        .cubinSize = cubin->size,
        .functionName = function,
        .pcOffset = out->offset,
    };
    char *path;

    if (cupti.GetSassToSourceCorrelation(&query) != CUPTI_SUCCESS || !query.fileName)
        return;

    bool has_folder = query.fileName[0] != '/' && query.dirName && query.dirName[0];

    if (asprintf(&path, "%s%s%s", has_folder ? query.dirName : "", has_folder ? "/" : "",
                 query.fileName) >= 0) {
        out->file = intern_string(path);
        out->line = query.lineNumber;
        free(path);
    }
    free(query.fileName);
    free(query.dirName);
}

uint32_t cubins_instruction(uint64_t crc, const char *function, uint64_t offset)
{
    const uint64_t parts[] = {crc, intern_string(function), offset};
    uint64_t key = hash_bytes(parts, sizeof parts, RECORD_INSTRUCTION);
    uint32_t id = intern_find(key);

    if (id)
        return id;

    struct record record = {RECORD_INSTRUCTION,
                            .instruction = {.function = parts[1], .offset = offset}};
    const struct cubin *cubin = function ? find(crc) : NULL;

    if (cubin)
        locate(cubin, function, &record.instruction);
    return intern_add(key, &record);
}
