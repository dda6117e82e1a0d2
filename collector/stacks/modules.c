#include "collector/stacks/modules.h"

#include "collector/recording/hash.h"
#include "collector/recording/intern.h"
#include "collector/recording/recorder.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_BUILD_ID = 64 };

struct search {
    uintptr_t *address;
    uint32_t *module;
    size_t count;
};

static _Atomic uint64_t generation;

uint64_t modules_generation(void)
{
    return atomic_load_explicit(&generation, memory_order_relaxed);
}

void modules_unloaded(void)
{
    generation++;
}

static size_t padded(size_t size, size_t alignment)
{
    return (size + alignment - 1) & ~(alignment - 1);
}

static uint32_t intern_build_id(const struct dl_phdr_info *info)
{
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++) {
        const uint8_t *notes = (const uint8_t *)(info->dlpi_addr + part->p_vaddr);
        size_t alignment = part->p_align == 8 ? 8 : 4;
        ElfW(Nhdr) note;

        for (size_t at = 0; part->p_type == PT_NOTE && at + sizeof note <= part->p_memsz;) {
            char hex[2 * MAX_BUILD_ID + 1] = "";

            memcpy(&note, notes + at, sizeof note);

            size_t value = padded(at + sizeof note + note.n_namesz, alignment);
            bool is_gnu = note.n_namesz == 4 && value + note.n_descsz <= part->p_memsz &&
                          memcmp(notes + at + sizeof note, "GNU", 4) == 0;

            if (is_gnu && note.n_type == NT_GNU_BUILD_ID && note.n_descsz <= MAX_BUILD_ID) {
                for (size_t i = 0; i < note.n_descsz; i++)
                    snprintf(hex + 2 * i, 3, "%02x", notes[value + i]);
                return intern_string(hex);
            }
            at = padded(value + note.n_descsz, alignment);
        }
    }
    return 0;
}

/* The loader's name may be empty, or relative to a folder that the program has since left. */
static char *absolute_path(const struct dl_phdr_info *info, const ElfW(Phdr) * part)
{
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE), start = info->dlpi_addr + part->p_vaddr;
    char link[80];

    if (info->dlpi_name[0] == '/')
        return strdup(info->dlpi_name);
    snprintf(link, sizeof link, "/proc/self/map_files/%zx-%zx", start & ~(page - 1),
             padded(start + part->p_filesz, page));

    char *path = realpath(link, NULL);

    if (!path)
        path = realpath(info->dlpi_name[0] ? info->dlpi_name : "/proc/self/exe", NULL);
    return path ? path : strdup(info->dlpi_name);
}

static uint32_t intern_module(const struct dl_phdr_info *info, const ElfW(Phdr) * part)
{
    uint64_t key = hash_bytes(info->dlpi_name, strlen(info->dlpi_name),
                              info->dlpi_addr + RECORD_MODULE + (modules_generation() << 48));
    uint32_t id = intern_find(key);
    char *path = id ? NULL : absolute_path(info, part);
    struct stat status = {0};

    if (!path)
        return id;
    stat(path, &status);

    struct record module = {RECORD_MODULE,
                            .module = {
                                .path = intern_string(path),
                                .build_id = intern_build_id(info),
                                .is_program = !info->dlpi_name[0],
                                .file_size = (uint64_t)status.st_size,
                                .modified = (uint64_t)status.st_mtim.tv_sec * NS_PER_S +
                                            (uint64_t)status.st_mtim.tv_nsec,
                            }};

    free(path);
    return intern_add(key, &module);
}

static int locate_in(struct dl_phdr_info *info, size_t size, void *argument)
{
    struct search *search = argument;

    (void)size;
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++) {
        uintptr_t start = info->dlpi_addr + part->p_vaddr;

        for (size_t i = 0; part->p_type == PT_LOAD && i < search->count; i++) {
            if (search->module[i] || search->address[i] - start >= part->p_memsz)
                continue;
            search->module[i] = intern_module(info, part);
            if (search->module[i])
                search->address[i] -= info->dlpi_addr;
        }
    }
    return 0;
}

void modules_locate(uintptr_t *address, uint32_t *module, size_t count)
{
    memset(module, 0, count * sizeof *module);
    dl_iterate_phdr(locate_in, &(struct search){address, module, count});
}

struct wanted {
    const char *prefix, *except_path;
    char *path;
};

static int match_name(struct dl_phdr_info *info, size_t size, void *argument)
{
    struct wanted *wanted = argument;
    const char *slash = strrchr(info->dlpi_name, '/');

    (void)size;
    if (strncmp(slash ? slash + 1 : info->dlpi_name, wanted->prefix, strlen(wanted->prefix)) != 0 ||
        (wanted->except_path && strcmp(info->dlpi_name, wanted->except_path) == 0))
        return 0;
    wanted->path = strdup(info->dlpi_name);
    return 1;
}

char *modules_find_loaded(const char *prefix, const char *except_path)
{
    struct wanted wanted = {prefix, except_path, NULL};

    dl_iterate_phdr(match_name, &wanted);
    return wanted.path;
}
