#include "report/symbols/binary.h"

#include "common/util/clock.h"
#include "report/symbols/dwarf.h"
#include "report/symbols/elf.h"
#include "report/symbols/names.h"
#include "report/util/map.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

struct binary {
    pthread_mutex_t lock;
    struct arena arena;
    const char *problem;
    const char *debug_problem; /* costs the lines, but not the functions' names */
    Elf *elf, *debug_elf;
    struct address_spans functions;
    struct dwarf_lines *lines;
    bool is_indexed, with_lines;
    struct map resolved;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct arena arena;
static struct map by_identity;
static VEC(struct binary *) binaries;

static Elf *open_elf(const char *path, struct stat *status)
{
    /* The path comes from the trace, so it is not opened unless it is a plain file. */
    bool is_file = stat(path, status) == 0 && S_ISREG(status->st_mode);
    int fd = is_file ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);

    if (elf && (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD) != 0)) {
        elf_end(elf);
        elf = NULL;
    }
    if (fd >= 0)
        close(fd);
    return elf;
}

static bool has_build_id(Elf *elf, const char *wanted)
{
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

    if (size <= 0 || strlen(wanted) != 2 * (size_t)size)
        return false;
    for (ssize_t i = 0; i < size; i++) {
        char hex[3];

        snprintf(hex, sizeof hex, "%02x", ((const unsigned char *)bytes)[i]);
        if (memcmp(hex, wanted + 2 * i, 2) != 0)
            return false;
    }
    return true;
}

static bool has_checksum(Elf *elf, GElf_Word wanted)
{
    size_t size;
    const char *bytes = elf_rawfile(elf, &size);

    return bytes && crc32_z(0, (const Bytef *)bytes, size) == wanted;
}

/* Where gdb looks. Without a build id, the link's checksum ties the file to the binary. */
static Elf *open_debug_file(struct binary *binary, const struct binary_identity *identity)
{
    const char *id = identity->build_id, *path = identity->path;
    GElf_Word checksum = 0;
    const char *link = dwelf_elf_gnu_debuglink(binary->elf, &checksum);
    int folder = (int)(names_basename(path) - path);
    struct arena *names = &binary->arena;
    const char *candidates[] = {
        id ? arena_format(names, "/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2) : NULL,
        link ? arena_format(names, "%.*s%s", folder, path, link) : NULL,
        link ? arena_format(names, "%.*s.debug/%s", folder, path, link) : NULL,
        link ? arena_format(names, "/usr/lib/debug%.*s%s", folder, path, link) : NULL,
    };
    const char *stale = NULL;

    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        struct stat status;
        /* A link may have the binary's own name, for a file in another folder. */
        Elf *elf = candidates[i] && strcmp(candidates[i], path) != 0
                       ? open_elf(candidates[i], &status)
                       : NULL;

        if (elf && (id ? has_build_id(elf, id) : has_checksum(elf, checksum)))
            return elf;
        stale = elf ? candidates[i] : stale;
        elf_end(elf);
    }
    if (stale)
        binary->debug_problem = arena_format(names, "does not match its debug file %s", stale);
    return NULL;
}

static void load(struct binary *binary, const struct binary_identity *identity)
{
    struct stat status;

    errno = 0;
    binary->elf = open_elf(identity->path, &status);
    if (!binary->elf) {
        binary->problem = errno == ENOENT ? "is missing" : "cannot be read";
        return;
    }

    uint64_t modified =
        (uint64_t)status.st_mtim.tv_sec * NS_PER_S + (uint64_t)status.st_mtim.tv_nsec;

    if (identity->build_id
            ? !has_build_id(binary->elf, identity->build_id)
            : (uint64_t)status.st_size != identity->size || modified != identity->modified)
        binary->problem = "has been rebuilt since the run";
    else if (binary->with_lines)
        binary->debug_elf = open_debug_file(binary, identity);
    if (binary->debug_problem && dwarf_lines_exist(binary->elf))
        binary->debug_problem = NULL;
}

struct binary *binary_open(const struct binary_identity *identity, bool with_lines)
{
    struct arena scratch = {0};
    const char *key =
        identity->build_id
            ? arena_format(&scratch, "%s %s", identity->build_id, identity->path)
            : arena_format(&scratch, "%llu/%llu %s", (unsigned long long)identity->size,
                           (unsigned long long)identity->modified, identity->path);

    pthread_mutex_lock(&lock);

    void **slot = map_text_slot(&by_identity, &arena, key);
    struct binary *binary = *slot;

    if (!binary) {
        *slot = binary = ARENA_NEW(&arena, struct binary);
        pthread_mutex_init(&binary->lock, NULL);
        binary->with_lines = with_lines;
        elf_version(EV_CURRENT);
        load(binary, identity);
        VEC_PUSH(&arena, binaries, binary);
    }
    pthread_mutex_unlock(&lock);
    arena_free(&scratch);
    return binary;
}

const char *binary_problem(const struct binary *binary)
{
    return binary->problem ? binary->problem : binary->debug_problem;
}

static void look_up(struct binary *binary, uint64_t address, struct symbols *symbols)
{
    if (!binary->is_indexed) {
        Elf *fullest = binary->debug_elf ? binary->debug_elf : binary->elf;

        elf_index_functions(&binary->functions, &binary->arena, fullest);
        binary->lines = binary->with_lines ? dwarf_lines_open(&binary->arena, fullest) : NULL;
        binary->is_indexed = true;
    }
    if (binary->lines)
        dwarf_lines_resolve(binary->lines, address, symbols);

    const char *name = spans_find(&binary->functions, address);

    if (!name && binary->with_lines && !symbols->frames.count)
        name = elf_runtime_function_at(binary->elf, address);
    if (!symbols->frames.count)
        VEC_PUSH(&binary->arena, symbols->frames, (struct symbol){0});

    /* Debug information names a static function or a lambda without its scope. */
    struct symbol *outermost = &symbols->frames.at[symbols->frames.count - 1];

    if (name && (!outermost->function || strncmp(name, "_Z", 2) == 0))
        outermost->function = names_demangle(&binary->arena, name);
}

const struct symbols *binary_resolve(struct binary *binary, uint64_t address)
{
    pthread_mutex_lock(&binary->lock);

    void **slot = map_slot(&binary->resolved, &binary->arena, &address, sizeof address);
    struct symbols *symbols = *slot;

    if (!symbols) {
        *slot = symbols = ARENA_NEW(&binary->arena, struct symbols);
        if (binary->problem)
            VEC_PUSH(&binary->arena, symbols->frames, (struct symbol){0});
        else
            look_up(binary, address, symbols);
    }
    pthread_mutex_unlock(&binary->lock);
    return symbols;
}

void binaries_close(void)
{
    VEC_EACH(each, binaries) {
        struct binary *binary = *each;

        dwarf_lines_close(binary->lines);
        elf_end(binary->elf);
        elf_end(binary->debug_elf);
        arena_free(&binary->arena);
    }
    arena_free(&arena);
    by_identity = (struct map){0};
    memset(&binaries, 0, sizeof binaries);
}
