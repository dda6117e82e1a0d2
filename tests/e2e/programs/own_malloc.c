/* A replacement allocator. It aborts if it is given a block that came from the C library's. */
#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { HEAP_SIZE = 1 << 30, HEADER = 16 };

static char heap[HEAP_SIZE];
static atomic_size_t used;

void *memalign(size_t alignment, size_t size)
{
    size_t unit = alignment > HEADER ? alignment : HEADER;
    size_t start = size < HEAP_SIZE ? atomic_fetch_add(&used, size + 2 * unit) : HEAP_SIZE;

    if (start >= HEAP_SIZE || size + 2 * unit > HEAP_SIZE - start)
        return NULL;

    size_t *block = (size_t *)(((uintptr_t)heap + start + 2 * unit - 1) / unit * unit);

    block[-1] = size;
    return block;
}

size_t malloc_usable_size(void *block)
{
    if (block && (uintptr_t)block - (uintptr_t)heap >= HEAP_SIZE)
        abort();
    return block ? ((size_t *)block)[-1] : 0;
}

void free(void *block)
{
    malloc_usable_size(block);
}

void *malloc(size_t size)
{
    return memalign(HEADER, size);
}

/* Nothing is ever reused, so every block is still zero. */
void *calloc(size_t count, size_t size)
{
    size_t bytes;

    return __builtin_mul_overflow(count, size, &bytes) ? NULL : memalign(HEADER, bytes);
}

void *realloc(void *block, size_t size)
{
    size_t old = malloc_usable_size(block);
    void *moved = memalign(HEADER, size);

    if (moved && block)
        memcpy(moved, block, old < size ? old : size);
    return moved;
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return memalign(alignment, size);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    *block = memalign(alignment, size);
    return *block ? 0 : ENOMEM;
}
