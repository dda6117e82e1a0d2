#include "collector/cupti/sampled_code.h"

#include "collector/code/function_code.h"
#include "collector/cupti/library.h"
#include "collector/recording/hash.h"
#include "collector/recording/intern.h"

#include <stdio.h>
#include <stdlib.h>

/*
 * CUPTI's first look into a cubin makes a cache, and registers an exit handler that destroys it.
 * The last samples are read in cuprof's own handler, which runs first only if it is the later one.
 */
void sampled_code_start(void)
{
#define NAMES "\0.shstrtab"
    enum { CUDA_ABI = 0x33, CUDA_ABI_VERSION = 7, ARCHITECTURE = 90 };
    static const struct empty_cubin {
        Elf64_Ehdr header;
        Elf64_Shdr sections[2];
        char names[sizeof NAMES];
    } empty = {
        .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                               EV_CURRENT, CUDA_ABI, CUDA_ABI_VERSION},
                   .e_type = ET_EXEC,
                   .e_machine = EM_CUDA,
                   .e_version = EV_CURRENT,
                   .e_shoff = offsetof(struct empty_cubin, sections),
                   .e_flags = ARCHITECTURE,
                   .e_ehsize = sizeof(Elf64_Ehdr),
                   .e_phentsize = sizeof(Elf64_Phdr),
                   .e_shentsize = sizeof(Elf64_Shdr),
                   .e_shnum = 2,
                   .e_shstrndx = 1},
        .sections[1] = {.sh_name = 1,
                        .sh_type = SHT_STRTAB,
                        .sh_offset = offsetof(struct empty_cubin, names),
                        .sh_size = sizeof NAMES},
        .names = NAMES,
    };
#undef NAMES
    CUpti_GetSassToSourceCorrelationParams query = {
        .size = CUpti_GetSassToSourceCorrelationParamsSize,
        .cubin = &empty,
        .cubinSize = sizeof empty,
        .functionName = "none",
    };

    cupti.GetSassToSourceCorrelation(&query);
    free(query.fileName);
    free(query.dirName);
}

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
