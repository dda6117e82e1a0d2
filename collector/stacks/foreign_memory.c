#include "collector/stacks/foreign_memory.h"

#include "common/util/peek.h"

#include <string.h>
#include <unistd.h>

/* A piece never crosses a page, so it is readable as a whole or not at all. */
enum { PIECE = 1024, PIECES = 64 };

static struct peek_pipe passage;
static bool is_open;
static uintptr_t starts[PIECES];
static uintptr_t pieces[PIECES][PIECE / sizeof(uintptr_t)];
static struct foreign_process target = {-1};

bool foreign_open(void)
{
    return is_open = peek_open(&passage);
}

void foreign_close(void)
{
    if (is_open)
        peek_close(&passage);
    is_open = false;
}

void foreign_aim(const struct foreign_process *other)
{
    target = other ? *other : (struct foreign_process){-1};
    foreign_forget();
}

static bool fetch_from_target(uintptr_t *piece, uintptr_t start)
{
    if (pread(target.memory_fd, piece, PIECE, (off_t)start) != PIECE)
        return false;
    for (size_t i = 0; target.shift && i < PIECE / sizeof *piece; i++)
        for (size_t k = 0; k < target.count; k++)
            if (piece[i] == (uintptr_t)target.variables[k] + target.shift) {
                piece[i] -= target.shift;
                break;
            }
    return true;
}

static bool fetch(uintptr_t *piece, uintptr_t start)
{
    if (target.memory_fd >= 0)
        return fetch_from_target(piece, start);
    return is_open && peek_through(&passage, piece, &(struct iovec){(void *)start, PIECE}, 1);
}

bool foreign_read(void *out, uintptr_t address, size_t size)
{
    for (size_t done = 0; done < size;) {
        uintptr_t offset = (address + done) % PIECE, start = address + done - offset;
        size_t index = start / PIECE % PIECES,
               part = size - done < PIECE - offset ? size - done : PIECE - offset;

        if (starts[index] != start)
            starts[index] = fetch(pieces[index], start) ? start : 0;
        if (!starts[index])
            return false;
        memcpy((uint8_t *)out + done, (const uint8_t *)pieces[index] + offset, part);
        done += part;
    }
    return true;
}

void foreign_forget(void)
{
    memset(starts, 0, sizeof starts);
}
