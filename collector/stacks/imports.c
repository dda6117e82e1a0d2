#include "collector/stacks/imports.h"

#include "collector/stacks/modules.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static uintptr_t dynamic_entry(const struct dl_phdr_info *module, ElfW(Sxword) tag)
{
    for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum;
         part++)
        for (const ElfW(Dyn) *entry = (const void *)(module->dlpi_addr + part->p_vaddr);
             part->p_type == PT_DYNAMIC && entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == tag)
                return entry->d_un.d_val;
    return 0;
}

/* The loader relocates these entries only where it can write them. */
static const void *dynamic_table(const struct dl_phdr_info *module, ElfW(Sxword) tag)
{
    uintptr_t address = dynamic_entry(module, tag);

    return (const void *)(address && address < module->dlpi_addr ? address + module->dlpi_addr
                                                                 : address);
}

static void visit_slots(const struct dl_phdr_info *module, bool are_own,
                        void (*visit)(const struct import *import, void *argument), void *argument)
{
    const ElfW(Sym) *symbols = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);

    /* Those that need no symbol come first, and a large library has a million. */
    const struct {
        const ElfW(Rela) * at;
        size_t first, size;
    } tables[] = {
        {dynamic_table(module, DT_JMPREL), 0, dynamic_entry(module, DT_PLTRELSZ)},
        {dynamic_table(module, DT_RELA), dynamic_entry(module, DT_RELACOUNT),
         dynamic_entry(module, DT_RELASZ)},
    };

    for (size_t table = 0; table < sizeof tables / sizeof *tables; table++) {
        for (size_t i = tables[table].first;
             tables[table].at && i < tables[table].size / sizeof(ElfW(Rela)); i++) {
            const ElfW(Rela) *relocation = &tables[table].at[i];
            const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocation->r_info)];

            if ((symbol->st_shndx != SHN_UNDEF) == are_own && symbol->st_name &&
                !relocation->r_addend)
                visit(&(struct import){module, names + symbol->st_name,
                                       (uintptr_t *)(module->dlpi_addr + relocation->r_offset),
                                       ELF64_R_SYM(relocation->r_info)},
                      argument);
        }
    }
}

static const void *advance(const void *entry, size_t bytes)
{
    return bytes ? (const char *)entry + bytes : NULL;
}

const char *imports_source(const struct import *import)
{
    enum { INDEX_BITS = 0x7fff };
    const ElfW(Versym) *versions = dynamic_table(import->module, DT_VERSYM);

    for (const ElfW(Verneed) *library = dynamic_table(import->module, DT_VERNEED);
         versions && library; library = advance(library, library->vn_next))
        for (const ElfW(Vernaux) *version = advance(library, library->vn_aux); version;
             version = advance(version, version->vna_next))
            if (((version->vna_other ^ versions[import->symbol]) & INDEX_BITS) == 0)
                return (const char *)dynamic_table(import->module, DT_STRTAB) + library->vn_file;
    return NULL;
}

/* A table of strings begins with an empty one. */
const char *imports_soname(const struct dl_phdr_info *module)
{
    return (const char *)dynamic_table(module, DT_STRTAB) + dynamic_entry(module, DT_SONAME);
}

void imports_visit(const struct dl_phdr_info *module,
                   void (*visit)(const struct import *import, void *argument), void *argument)
{
    visit_slots(module, false, visit, argument);
}

void imports_visit_own(const struct dl_phdr_info *module,
                       void (*visit)(const struct import *import, void *argument), void *argument)
{
    visit_slots(module, true, visit, argument);
}

struct gnu_hash_table {
    uint32_t bucket_count, first_symbol, bloom_size, bloom_shift;
    ElfW(Addr) bloom[]; /* then the buckets, then a word for each symbol from the first on */
};

/* dlsym would search the module's dependencies too, and allocate a message for each miss. */
uintptr_t imports_offered_by(const struct dl_phdr_info *module, const char *name)
{
    const struct gnu_hash_table *table = dynamic_table(module, DT_GNU_HASH);
    uint32_t hash = 5381;

    if (!table || !table->bucket_count)
        return 0;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (unsigned char)*c;

    const uint32_t *buckets = (const void *)(table->bloom + table->bloom_size);

    /* A symbol's word is its hash, but for the lowest bit, which marks a bucket's last. */
    for (uint32_t i = buckets[hash % table->bucket_count], word = 0; i && !(word & 1); i++) {
        word = buckets[table->bucket_count + i - table->first_symbol];
        if ((word ^ hash) >> 1)
            continue;

        const ElfW(Sym) *symbol = (const ElfW(Sym) *)dynamic_table(module, DT_SYMTAB) + i;
        const char *names = dynamic_table(module, DT_STRTAB);

        if (symbol->st_shndx != SHN_UNDEF && strcmp(names + symbol->st_name, name) == 0)
            return module->dlpi_addr + symbol->st_value;
    }
    return 0;
}

/* Until then, the slot leads back into the module's own linkage table. */
bool imports_is_lazy(const struct import *import)
{
    return modules_segment_at(import->module, PT_LOAD, *import->slot);
}

/* The loader protects only the whole pages of what is read-only after relocation. */
static bool is_protected(const struct import *import, uintptr_t page, uintptr_t page_size)
{
    return modules_segment_at(import->module, PT_GNU_RELRO, page + page_size - 1);
}

bool imports_rebind(const struct import *import, uintptr_t function)
{
    const ElfW(Phdr) *segment =
        modules_segment_at(import->module, PT_LOAD, (uintptr_t)import->slot);
    uintptr_t size = (uintptr_t)sysconf(_SC_PAGESIZE), page = (uintptr_t)import->slot & ~(size - 1);
    bool must_unprotect = is_protected(import, page, size);

    if (!segment || !(segment->p_flags & PF_W) ||
        (must_unprotect && mprotect((void *)page, size, PROT_READ | PROT_WRITE) != 0))
        return false;
    *import->slot = function;
    if (must_unprotect)
        mprotect((void *)page, size, PROT_READ);
    return true;
}
