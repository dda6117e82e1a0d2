/* As much of a cubin as says that `bump` launches kernels and `inspect` does not. */
#include "tests/sim/cupti/parts.h"

#include <elf.h>
#include <stddef.h>

#define LAUNCHER "__cuda_syscall_cnpv2LaunchDeviceV2"

enum { EXTERNAL_SYMBOLS = 0x00040f04, REGISTER_LIMIT = 0x00ff1b03 };

struct simulated_cubin {
    Elf64_Ehdr header;
    struct cubin_strings {
        char none, parent[16], other[24], launcher[sizeof LAUNCHER], print[8];
    } strings;
    Elf64_Sym symbols[3];
    uint32_t of_parent[3], of_other[3];
    Elf64_Shdr sections[5];
};

#define NAME(field) offsetof(struct cubin_strings, field)
#define HOLDS(field)                                                                               \
    .sh_offset = offsetof(struct simulated_cubin, field), .sh_size = sizeof cubin.field

static const struct simulated_cubin cubin = {
    {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64},
     .e_shoff = offsetof(struct simulated_cubin, sections),
     .e_shnum = 5,
     .e_shstrndx = 1},
    {0, ".nv.info.bump", ".nv.info.inspect", LAUNCHER, "vprintf"},
    {{0}, {NAME(launcher)}, {NAME(print)}},
    {REGISTER_LIMIT, EXTERNAL_SYMBOLS, 1},
    {REGISTER_LIMIT, EXTERNAL_SYMBOLS, 2},
    {{0},
     {0, SHT_STRTAB, HOLDS(strings)},
     {0, SHT_SYMTAB, HOLDS(symbols), .sh_link = 1},
     {NAME(parent), SHT_LOPROC, HOLDS(of_parent)},
     {NAME(other), SHT_LOPROC, HOLDS(of_other)}},
};

const char *cubin_with_parent(size_t *size)
{
    *size = sizeof cubin;
    return (const char *)&cubin;
}
