/* Memory that is freed all at once. Running out of memory ends the tool. One thread per arena. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

struct arena {
    struct arena_chunk *chunks;
    char *next, *end;
};

/* Zeroed, and aligned for a pointer or a 64-bit number. */
void *arena_alloc(struct arena *arena, size_t size);
char *arena_text(struct arena *arena, const char *text, size_t length);
__attribute__((format(printf, 2, 3))) char *arena_format(struct arena *arena, const char *format,
                                                         ...);
__attribute__((format(printf, 2, 0))) char *arena_vformat(struct arena *arena, const char *format,
                                                          va_list arguments);

/* For an array that has been outgrown. A large one is freed at once. */
void arena_give_back(struct arena *arena, void *memory, size_t size);
void arena_free(struct arena *arena);

#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, sizeof(type)))

/* For the few things that outlive or outgrow an arena. Never NULL. */
void *checked_realloc(void *memory, size_t count, size_t size);

/* A growing array in an arena. Pointers into it last until the next push. */
#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *at;                                                                                  \
        size_t count, capacity;                                                                    \
    }
#define VEC_PUSH(arena, vec, ...)                                                                  \
    ((vec).at =                                                                                    \
         vec_grow(arena, (vec).at, (vec).count, &(vec).capacity, sizeof(__typeof__(*(vec).at))),   \
     (vec).at[(vec).count] = (__VA_ARGS__), (void)(vec).count++)
#define VEC_EACH(item, vec)                                                                        \
    for (__typeof__(*(vec).at) *(item) = (vec).at; (item) && (item) < (vec).at + (vec).count;      \
         (item)++)

void *vec_grow(struct arena *arena, void *items, size_t count, size_t *capacity, size_t size);

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
