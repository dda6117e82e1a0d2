/* Native backtraces: libunwind's if it can be loaded, otherwise the C library's slower ones. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A deeper stack loses its outer frames. */
enum { UNWIND_DEPTH = 96 };

/* One of libunwind's libraries: the system's, or else the one installed with cuprof. */
void *unwind_open(const char *name);

/* Once, before any backtrace. */
void unwind_load(void);

/* Any thread. Returns the number of return addresses, innermost first. */
extern int (*unwind_backtrace)(void **addresses, int capacity);

/* libunwind's header turns each `name` into that of this processor's symbol. */
#define UNWIND_QUOTE(name) #name
#define UNWIND_SYMBOL(library, name) dlsym(library, UNWIND_QUOTE(name))
#define UNWIND_FIND(pointer, library, name) (*(void **)&(pointer) = UNWIND_SYMBOL(library, name))

struct return_slot {
    const uintptr_t *place;
    uintptr_t address;
};

/*
 * Any thread. Finds the return addresses above `frame`, innermost first and as many as fit. Returns
 * 0 if one is not where a plain call leaves it, as under a signal handler.
 */
size_t unwind_find_slots(const void *frame, struct return_slot *slots, size_t capacity);
