#include "collector/stacks/unwind_guard.h"

#include "common/util/readable.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_no_pipe(int fds[2], int flags)
{
    (void)flags;
    fds[0] = fds[1] = -1;
    return 0;
}

/* On aarch64 libunwind reads files as it unwinds, and the C library's calls could cancel it. */
static int open_uncancelled(const char *path, int flags)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0);
}

static int close_uncancelled(int fd)
{
    return (int)syscall(SYS_close, fd);
}

/* Only the pipe is read one byte at a time. */
static ssize_t read_unless_pipe(int fd, void *buffer, size_t size)
{
    if (size != 1)
        return syscall(SYS_read, fd, buffer, size);
    errno = EAGAIN;
    return -1;
}

static ssize_t write_unless_pipe(int fd, const void *address, size_t size)
{
    if (size != 1)
        return write(fd, address, size);
    if (readable_at((uintptr_t)address))
        return 1;
    errno = EFAULT;
    return -1;
}

static long syscall_unless_pipe(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_write)
        return write_unless_pipe((int)a, (const void *)b, (size_t)c);
    return syscall(number, a, b, c, d, e, f);
}

static uintptr_t replacement(const char *name)
{
    if (strcmp(name, "pipe2") == 0 || strcmp(name, "pipe") == 0)
        return (uintptr_t)open_no_pipe;
    if (strcmp(name, "open") == 0)
        return (uintptr_t)open_uncancelled;
    if (strcmp(name, "close") == 0)
        return (uintptr_t)close_uncancelled;
    if (strcmp(name, "read") == 0)
        return (uintptr_t)read_unless_pipe;
    if (strcmp(name, "write") == 0)
        return (uintptr_t)write_unless_pipe;
    return strcmp(name, "syscall") == 0 ? (uintptr_t)syscall_unless_pipe : 0;
}

static uintptr_t dynamic_entry(const struct link_map *map, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* Whether the loader has relocated these entries depends on the C library's version. */
static const void *dynamic_table(const struct link_map *map, ElfW(Sxword) tag)
{
    uintptr_t address = dynamic_entry(map, tag);

    return (const void *)(address < map->l_addr ? address + map->l_addr : address);
}

static bool redirect(const struct link_map *map, ElfW(Sxword) table_tag, ElfW(Sxword) size_tag)
{
    const ElfW(Rela) *relocations = dynamic_table(map, table_tag);
    const ElfW(Sym) *symbols = dynamic_table(map, DT_SYMTAB);
    const char *names = dynamic_table(map, DT_STRTAB);
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);

    for (size_t i = 0; i < dynamic_entry(map, size_tag) / sizeof *relocations; i++) {
        uintptr_t target = replacement(names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name);
        uintptr_t slot = map->l_addr + relocations[i].r_offset;

        if (!target)
            continue;
        if (mprotect((void *)(slot & ~(page - 1)), page, PROT_READ | PROT_WRITE) != 0)
            return false;
        *(uintptr_t *)slot = target;
    }
    return true;
}

bool unwind_guard(void *library)
{
    struct link_map *map;

    return dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 && redirect(map, DT_JMPREL, DT_PLTRELSZ) &&
           redirect(map, DT_RELA, DT_RELASZ);
}
