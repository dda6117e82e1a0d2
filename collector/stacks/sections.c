#include "collector/stacks/sections.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { MOST_SECTIONS = 96, MOST_NAME_BYTES = 4096 };

/* The file may have been replaced, or may be the loader that was given the program to run. */
static bool is_mapped(const struct dl_phdr_info *module, const ElfW(Shdr) * section)
{
    for (const ElfW(Phdr) *segment = module->dlpi_phdr;
         segment < module->dlpi_phdr + module->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_R) &&
            section->sh_addr >= segment->p_vaddr && section->sh_size <= segment->p_filesz &&
            section->sh_addr - segment->p_vaddr <= segment->p_filesz - section->sh_size)
            return true;
    return false;
}

struct loaded_section sections_find(const struct dl_phdr_info *module, const char *name)
{
    int fd = open(*module->dlpi_name ? module->dlpi_name : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
    ElfW(Ehdr) file;
    ElfW(Shdr) sections[MOST_SECTIONS];
    char names[MOST_NAME_BYTES + 1] = "";
    ssize_t size = fd >= 0 && pread(fd, &file, sizeof file, 0) == sizeof file
                       ? pread(fd, sections, sizeof sections, (off_t)file.e_shoff)
                       : 0;
    size_t count = size > 0 ? (size_t)size / sizeof *sections : 0;

    if (count &&
        (file.e_shstrndx >= count ||
         pread(fd, names, MOST_NAME_BYTES, (off_t)sections[file.e_shstrndx].sh_offset) <= 0))
        count = 0;
    if (fd >= 0)
        close(fd);
    for (size_t i = 0; i < count && i < file.e_shnum; i++)
        if (sections[i].sh_name < MOST_NAME_BYTES &&
            strcmp(names + sections[i].sh_name, name) == 0 && is_mapped(module, &sections[i]))
            return (struct loaded_section){(const void *)(module->dlpi_addr + sections[i].sh_addr),
                                           sections[i].sh_size};
    return (struct loaded_section){0};
}

bool sections_hold(struct loaded_section section, const char *text)
{
    return section.start && memmem(section.start, section.size, text, strlen(text));
}
