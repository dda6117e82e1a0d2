#include "collector/cupti/sampled_code.h"

#include "collector/code/function_code.h"
#include "collector/cupti/library.h"
#include "collector/recording/hash.h"
#include "collector/recording/intern.h"

#include <stdio.h>
#include <stdlib.h>

void sampled_code_keep(const void *bytes, size_t size)
{
    CUpti_GetCubinCrcParams crc = {CUpti_GetCubinCrcParamsSize, size, bytes, 0};
    struct cubin *cubin = cubins_keep(bytes, size);

    if (!cubin || cubin->crc || cupti.GetCubinCrc(&crc) != CUPTI_SUCCESS)
        return;
    cubin->crc = crc.cubinCrc;
}

static void locate(const struct cubin *cubin, const char *function, struct record_instruction *out)
{
    CUpti_GetSassToSourceCorrelationParams query = {
        .size = CUpti_GetSassToSourceCorrelationParamsSize,
        .cubin = cubin->bytes.at,
        .cubinSize = cubin->bytes.size,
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

uint32_t sampled_code_define(uint64_t crc, const char *function, uint64_t offset)
{
    const uint64_t parts[] = {crc, intern_string(function), offset};
    uint64_t key = hash_bytes(parts, sizeof parts, RECORD_INSTRUCTION);
    uint32_t id = intern_find(key);

    if (id)
        return id;

    struct record record = {RECORD_INSTRUCTION,
                            .instruction = {.function = parts[1], .offset = offset}};
    const struct cubin *cubin = function ? cubins_with_crc(crc) : NULL;
    const struct cubin_function *found =
        cubin ? cubins_find_in(cubin, cubin_name_hash(function)) : NULL;
    struct stored_code stored =
        found ? function_code_store(cubin, found, PORTION_HALF) : (struct stored_code){0};

    if (cubin && cubin->is_copy && cubin->has_lines)
        locate(cubin, function, &record.instruction);
    record.instruction.code = stored.code;
    /* CUPTI gives only the innermost line. The report finds its callers in the kernel's table. */
    if (record.instruction.file)
        record.instruction.line_table = stored.line_table;
    return intern_add(key, &record);
}
