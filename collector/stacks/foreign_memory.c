#include "collector/stacks/foreign_memory.h"

#include "common/util/peek.h"

#include <string.h>

/* A piece never crosses a page, so it is readable as a whole or not at all. */
enum { PIECE = 1024, PIECES = 64 };

static struct peek_pipe passage;
static bool is_open;
static uintptr_t starts[PIECES];
static uint8_t pieces[PIECES][PIECE];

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

static bool fetch(uint8_t piece[PIECE], uintptr_t start)
{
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
        memcpy((uint8_t *)out + done, pieces[index] + offset, part);
        done += part;
    }
    return true;
}

void foreign_forget(void)
{
    memset(starts, 0, sizeof starts);
}
