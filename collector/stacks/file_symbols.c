#include "collector/stacks/file_symbols.h"

#include "collector/stacks/modules.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* A large library's names fill tens of megabytes, so only the first bytes of each are read. */
enum { LONGEST_PREFIX = 5 };

struct mapped_file {
    const char *bytes;
    size_t size;
};

static struct mapped_file map_file(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    void *bytes = fd >= 0 && fstat(fd, &status) == 0
                      ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)
                      : MAP_FAILED;

    if (fd >= 0)
        close(fd);
    return bytes == MAP_FAILED ? (struct mapped_file){0}
                               : (struct mapped_file){bytes, (size_t)status.st_size};
}

static const void *part_of(struct mapped_file file, size_t offset, size_t size)
{
    return file.bytes && offset <= file.size && size <= file.size - offset ? file.bytes + offset
                                                                           : NULL;
}

struct symbol_table {
    const ElfW(Sym) * symbols;
    const char *names;
    size_t count, names_size;
};

static struct symbol_table find_table(struct mapped_file file)
{
    const ElfW(Ehdr) *header = part_of(file, 0, sizeof *header);
    const ElfW(Shdr) *sections =
        header ? part_of(file, header->e_shoff, header->e_shnum * sizeof *sections) : NULL;

    for (size_t i = 0; sections && i < header->e_shnum; i++) {
        if (sections[i].sh_type != SHT_SYMTAB || sections[i].sh_link >= header->e_shnum)
            continue;

        const ElfW(Shdr) *names = &sections[sections[i].sh_link];
        struct symbol_table table = {part_of(file, sections[i].sh_offset, sections[i].sh_size),
                                     part_of(file, names->sh_offset, names->sh_size),
                                     sections[i].sh_size / sizeof *table.symbols, names->sh_size};

        if (table.symbols && table.names && table.names_size && !table.names[table.names_size - 1])
            return table;
    }
    return (struct symbol_table){0};
}

static bool holds_near_start(const char *name, const char *part, size_t length)
{
    for (size_t i = 0; i <= LONGEST_PREFIX && name[i]; i++)
        if (name[i] == *part && strncmp(name + i, part, length) == 0)
            return true;
    return false;
}

static bool is_loaded(const struct dl_phdr_info *module, struct loaded_symbol symbol)
{
    const ElfW(Phdr) *segment = modules_segment_at(module, PT_LOAD, symbol.address);

    return segment && symbol.size &&
           segment == modules_segment_at(module, PT_LOAD, symbol.address + symbol.size - 1);
}

void file_symbols_visit(const struct dl_phdr_info *module, const char *part,
                        void (*visit)(const char *name, struct loaded_symbol symbol,
                                      void *argument),
                        void *argument)
{
    struct mapped_file file = map_file(module->dlpi_name);
    struct symbol_table table = find_table(file);
    size_t length = strlen(part);

    for (size_t i = 0; i < table.count; i++) {
        const ElfW(Sym) *entry = &table.symbols[i];
        struct loaded_symbol symbol = {module->dlpi_addr + entry->st_value, entry->st_size};

        if (entry->st_name < table.names_size &&
            holds_near_start(table.names + entry->st_name, part, length) &&
            is_loaded(module, symbol))
            visit(table.names + entry->st_name, symbol, argument);
    }
    if (file.bytes)
        munmap((void *)file.bytes, file.size);
}
