#include "collector/cupti/cubins.h"

#include "collector/cupti/library.h"
#include "collector/cupti/line_table.h"
#include "collector/recording/hash.h"
#include "collector/recording/intern.h"
#include "collector/recording/note.h"
#include "collector/recording/recorder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_KEPT_BYTES = 256 << 20 };

struct cubin {
    struct cubin *next;
    uint64_t crc;
    size_t size;
    char bytes[];
};

/* Only ever added to, at the front, so it needs no lock. */
static struct cubin *_Atomic cubins;
static atomic_size_t kept_bytes, table_bytes;

static const struct cubin *find(uint64_t crc)
{
    const struct cubin *cubin = cubins;

    while (cubin && cubin->crc != crc)
        cubin = cubin->next;
    return cubin;
}

void cubins_keep(const void *bytes, size_t size)
{
    static const char section[] = ".debug_line";
    CUpti_GetCubinCrcParams crc = {CUpti_GetCubinCrcParamsSize, size, bytes, 0};

    if (!bytes || !memmem(bytes, size, section, sizeof section) ||
        cupti.GetCubinCrc(&crc) != CUPTI_SUCCESS || find(crc.cubinCrc))
        return;

    struct cubin *cubin = kept_bytes + size > MAX_KEPT_BYTES ? NULL : malloc(sizeof *cubin + size);

    if (!cubin)
        return;
    cubin->crc = crc.cubinCrc;
    cubin->size = size;
    memcpy(cubin->bytes, bytes, size);
    kept_bytes += size;
    cubin->next = cubins;
    while (!atomic_compare_exchange_weak(&cubins, &cubin->next, cubin))
        continue;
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

static bool claim_room(size_t size)
{
    static atomic_flag has_noted = ATOMIC_FLAG_INIT;

    if (size <= TRACE_MAX_LINE_TABLE &&
        atomic_fetch_add(&table_bytes, size) + size <= TRACE_MAX_LINE_TABLES)
        return true;
    if (!atomic_flag_test_and_set(&has_noted))
        note_write(NOTE_OTHER,
                   "some hot lines lack their callers, because a trace holds at most %d MiB of "
                   "line tables for one kernel and %d MiB in all",
                   TRACE_MAX_LINE_TABLE >> 20, TRACE_MAX_LINE_TABLES >> 20);
    return false;
}

static uint32_t write_parts(uint64_t key, const struct kernel_line_table *table)
{
    uint32_t previous = 0;

    for (size_t at = 0;; at += TRACE_MAX_DATA) {
        bool is_last = table->size - at <= TRACE_MAX_DATA;
        struct record part = {
            RECORD_LINE_TABLE, is_last ? (uint32_t)(table->size - at) : TRACE_MAX_DATA,
            table->bytes + at, .line_table = {.previous = previous, .code_size = table->code_size}};

        if (is_last)
            return intern_add(key, &part);
        previous = recorder_define(&part);
        if (!previous)
            return 0;
    }
}

/* CUPTI gives only the innermost line. The report finds its callers in the kernel's table. */
static uint32_t line_table_of(const struct cubin *cubin, const char *function)
{
    const uint64_t parts[] = {cubin->crc, intern_string(function)};
    uint64_t key = hash_bytes(parts, sizeof parts, RECORD_LINE_TABLE);
    uint32_t id = intern_find(key);

    if (id)
        return id;

    struct kernel_line_table table = line_table_cut(cubin->bytes, cubin->size, function);

    if (table.bytes && claim_room(table.size))
        id = write_parts(key, &table);
    free(table.bytes);
    return id;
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
    if (cubin && record.instruction.file)
        record.instruction.line_table = line_table_of(cubin, function);
    return intern_add(key, &record);
}
