#include "report/util/arena.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The fuzzer sets this to 0, so that a sanitizer sees where each piece ends. */
#ifndef ARENA_CHUNK_SIZE
#define ARENA_CHUNK_SIZE (1 << 14)
#endif

enum { CHUNK_SIZE = ARENA_CHUNK_SIZE, ALIGNMENT = 8, LARGE = 1 << 16 };

struct arena_chunk {
    struct arena_chunk *next;
    _Alignas(ALIGNMENT) char bytes[];
};

static void *checked(void *memory)
{
    if (!memory) {
        fputs("cuprof: out of memory\n", stderr);
        exit(2);
    }
    return memory;
}

void *checked_realloc(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, count ? count : 1, size));
}

/* Too long to be copied into every HOT function. */
__attribute__((noinline)) void *arena_alloc(struct arena *arena, size_t size)
{
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!arena->next || size > (size_t)(arena->end - arena->next)) {
        size_t capacity = size > CHUNK_SIZE / 4 ? size : CHUNK_SIZE;
        /* The pages of a large piece cost nothing until they are used. */
        struct arena_chunk *chunk = checked(calloc(1, sizeof *chunk + capacity));

        chunk->next = arena->chunks;
        arena->chunks = chunk;
        if (capacity == size)
            return chunk->bytes;
        arena->next = chunk->bytes;
        arena->end = chunk->bytes + capacity;
    }
    arena->next += size;
    return arena->next - size;
}

char *arena_text(struct arena *arena, const char *text, size_t length)
{
    return memcpy(arena_alloc(arena, length + 1), text, length);
}

char *arena_vformat(struct arena *arena, const char *format, va_list arguments)
{
    va_list again;

    va_copy(again, arguments);

    int length = vsnprintf(NULL, 0, format, again);
    size_t size = length < 0 ? 1 : (size_t)length + 1;
    char *text = arena_alloc(arena, size);

    va_end(again);
    vsnprintf(text, size, format, arguments);
    return text;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    char *text = arena_vformat(arena, format, arguments);

    va_end(arguments);
    return text;
}

void arena_give_back(struct arena *arena, void *memory, size_t size)
{
    for (struct arena_chunk **link = &arena->chunks; size >= LARGE && *link;
         link = &(*link)->next) {
        struct arena_chunk *chunk = *link;

        if (chunk->bytes == memory) {
            *link = chunk->next;
            free(chunk);
            return;
        }
    }
}

void arena_free(struct arena *arena)
{
    while (arena->chunks) {
        struct arena_chunk *next = arena->chunks->next;

        free(arena->chunks);
        arena->chunks = next;
    }
    *arena = (struct arena){0};
}

void *vec_grow(struct arena *arena, void *items, size_t count, size_t *capacity, size_t size)
{
    if (count < *capacity)
        return items;
    *capacity = count ? 2 * count : 2;

    void *larger = arena_alloc(arena, *capacity * size);

    return count ? memcpy(larger, items, count * size) : larger;
}
