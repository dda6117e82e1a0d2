#include "collector/stacks/foreign_memory.h"

#include "common/util/peek.h"

#include <string.h>

/* A piece never crosses a page, so it is readable as a whole or not at all. */
enum { PIECE = 1024, PIECES = 64 };

static uintptr_t starts[PIECES];
static uint8_t pieces[PIECES][PIECE];

bool foreign_read(void *out, uintptr_t address, size_t size)
{
    for (size_t done = 0; done < size;) {
        uintptr_t offset = (address + done) % PIECE, start = address + done - offset;
        size_t index = start / PIECE % PIECES,
               part = size - done < PIECE - offset ? size - done : PIECE - offset;

        if (starts[index] != start)
            starts[index] = peek(pieces[index], start, PIECE) == PIECE ? start : 0;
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
