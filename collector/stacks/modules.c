#include "collector/stacks/modules.h"

#include "collector/recording/hash.h"
#include "collector/recording/intern.h"
#include "collector/recording/recorder.h"

#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_BUILD_ID = 64 };

/* A copy of what the loader knows about the segment that holds `wanted`. */
struct loaded_segment {
    uintptr_t wanted;
    uintptr_t base, start, memory_size, file_size;
    char build_id[2 * MAX_BUILD_ID + 1];
    char name[PATH_MAX];
};

struct library_search {
    const char *prefix, *except_path;
    char path[PATH_MAX];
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

/*
 * The loader's lock is held during the callbacks, so they only copy. Signals wait, because a
 * handler that forked or jumped away would leave that lock held.
 */
bool modules_search(int (*match)(struct dl_phdr_info *, size_t, void *), void *argument)
{
    sigset_t all, saved;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &saved);

    bool is_found = dl_iterate_phdr(match, argument);

    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    return is_found;
}

static void copy_path(char out[PATH_MAX], const char *path)
{
    size_t length = strnlen(path, PATH_MAX - 1);

    memcpy(out, path, length);
    out[length] = '\0';
}

static void copy_build_id(const struct dl_phdr_info *info, char *hex)
{
    static const char digits[] = "0123456789abcdef";

    *hex = '\0';
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++) {
        const uint8_t *notes = (const uint8_t *)(info->dlpi_addr + part->p_vaddr);
        size_t alignment = part->p_align == 8 ? 8 : 4;
        ElfW(Nhdr) note;

        for (size_t at = 0; part->p_type == PT_NOTE && at + sizeof note <= part->p_memsz;) {
            memcpy(&note, notes + at, sizeof note);

            size_t value = padded(at + sizeof note + note.n_namesz, alignment);
            bool is_gnu = note.n_namesz == 4 && value + note.n_descsz <= part->p_memsz &&
                          memcmp(notes + at + sizeof note, "GNU", 4) == 0;

            if (is_gnu && note.n_type == NT_GNU_BUILD_ID && note.n_descsz <= MAX_BUILD_ID) {
                for (size_t i = 0; i < note.n_descsz; i++) {
                    *hex++ = digits[notes[value + i] >> 4];
                    *hex++ = digits[notes[value + i] & 15];
                }
                *hex = '\0';
                return;
            }
            at = padded(value + note.n_descsz, alignment);
        }
    }
}

/* The loader's name may be empty, a descriptor's, or relative to a folder since left. */
static char *absolute_path(const struct loaded_segment *segment)
{
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    char link[80];

    if (segment->name[0] == '/' && strncmp(segment->name, "/proc/", strlen("/proc/")) != 0)
        return strdup(segment->name);
    snprintf(link, sizeof link, "/proc/self/map_files/%zx-%zx", segment->start & ~(page - 1),
             padded(segment->start + segment->file_size, page));

    char *path = realpath(link, NULL);

    if (!path)
        path = realpath(segment->name[0] ? segment->name : "/proc/self/exe", NULL);
    return path ? path : strdup(segment->name);
}

static uint32_t intern_module(const struct loaded_segment *segment)
{
    uint64_t key = hash_bytes(segment->name, strlen(segment->name),
                              segment->base + RECORD_MODULE + (modules_generation() << 48));
    uint32_t id = intern_find(key);
    char *path = id ? NULL : absolute_path(segment);
    struct stat status = {0};

    if (!path)
        return id;
    stat(path, &status);

    struct record module = {RECORD_MODULE,
                            .module = {
                                .path = intern_string(path),
                                .build_id = intern_string(segment->build_id),
                                .is_program = !segment->name[0],
                                .file_size = (uint64_t)status.st_size,
                                .modified = (uint64_t)status.st_mtim.tv_sec * NS_PER_S +
                                            (uint64_t)status.st_mtim.tv_nsec,
                            }};

    free(path);
    return intern_add(key, &module);
}

static int match_address(struct dl_phdr_info *info, size_t size, void *argument)
{
    struct loaded_segment *segment = argument;
    const ElfW(Phdr) *part = modules_segment_at(info, PT_LOAD, segment->wanted);

    (void)size;
    if (!part)
        return 0;
    segment->base = info->dlpi_addr;
    segment->start = info->dlpi_addr + part->p_vaddr;
    segment->memory_size = part->p_memsz;
    segment->file_size = part->p_filesz;
    copy_build_id(info, segment->build_id);
    copy_path(segment->name, info->dlpi_name);
    return 1;
}

void modules_locate(uintptr_t *address, uint32_t *module, size_t count)
{
    /* On the heap, because the calling thread's stack may be small. */
    struct loaded_segment *segment = malloc(sizeof *segment);

    memset(module, 0, count * sizeof *module);
    for (size_t first = 0; segment && first < count; first++) {
        segment->wanted = address[first];

        uint32_t id =
            !module[first] && modules_search(match_address, segment) ? intern_module(segment) : 0;

        for (size_t i = first; id && i < count; i++) {
            if (!module[i] && address[i] - segment->start < segment->memory_size) {
                module[i] = id;
                address[i] -= segment->base;
            }
        }
    }
    free(segment);
}

struct holder_search {
    uintptr_t address;
    struct dl_phdr_info *found;
};

const ElfW(Phdr) *
    modules_segment_at(const struct dl_phdr_info *module, uint32_t type, uintptr_t address)
{
    for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum;
         part++)
        if (part->p_type == type && address - (module->dlpi_addr + part->p_vaddr) < part->p_memsz)
            return part;
    return NULL;
}

static int match_holder(struct dl_phdr_info *info, size_t size, void *argument)
{
    struct holder_search *search = argument;

    (void)size;
    if (!modules_segment_at(info, PT_LOAD, search->address))
        return 0;
    *search->found = *info;
    return 1;
}

bool modules_find_holder(uintptr_t address, struct dl_phdr_info *module)
{
    return modules_search(match_holder, &(struct holder_search){address, module});
}

static int match_name(struct dl_phdr_info *info, size_t size, void *argument)
{
    struct library_search *search = argument;
    const char *slash = strrchr(info->dlpi_name, '/');

    (void)size;
    if (strncmp(slash ? slash + 1 : info->dlpi_name, search->prefix, strlen(search->prefix)) != 0 ||
        (search->except_path && strcmp(info->dlpi_name, search->except_path) == 0))
        return 0;
    copy_path(search->path, info->dlpi_name);
    return 1;
}

char *modules_find_loaded(const char *prefix, const char *except_path)
{
    struct library_search *search = malloc(sizeof *search);

    if (!search)
        return NULL;
    search->prefix = prefix;
    search->except_path = except_path;

    char *path = modules_search(match_name, search) ? strdup(search->path) : NULL;

    free(search);
    return path;
}
