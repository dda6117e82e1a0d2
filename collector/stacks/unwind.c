#include "collector/stacks/unwind.h"

#include "collector/recording/note.h"
#include "collector/recording/recorder.h"
#include "collector/stacks/unwind_guard.h"
#include "common/arch/snapshot.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>

#define UNW_LOCAL_ONLY
#include <libunwind.h>

#define SONAME "libunwind.so.8"

int (*unwind_backtrace)(void **addresses, int capacity) = backtrace;

static __typeof__(unw_init_local) *init_local;
static __typeof__(unw_get_reg) *get_register;
static __typeof__(unw_step) *step;

static void find_stepping(void *library)
{
    if (UNWIND_FIND(init_local, library, unw_init_local) &&
        UNWIND_FIND(get_register, library, unw_get_reg))
        UNWIND_FIND(step, library, unw_step);
}

/* RTLD_LOCAL, because in the global scope libunwind takes over the program's C++ exceptions. */
static void *open_privately(const char *file)
{
    return dlopen(file, RTLD_NOW | RTLD_LOCAL);
}

void *unwind_open(const char *name)
{
    char relative[64];

    snprintf(relative, sizeof relative, "cuprof/%s", name);

    char *bundled = recorder_installed_path(relative);
    void *library = open_privately(bundled && access(bundled, R_OK) == 0 ? bundled : name);

    free(bundled);
    return library;
}

void unwind_load(void)
{
    void *library = process.settings.libunwind ? open_privately(process.settings.libunwind)
                                               : unwind_open(SONAME);
    void *function = library ? dlsym(library, "unw_backtrace") : NULL;
    const char *reason = function ? "its use of descriptors could not be made safe" : dlerror();
    void *warm_up[1];

    if (function && unwind_guard(library)) {
        *(void **)&unwind_backtrace = function;
        find_stepping(library);
    } else {
        note_write(NOTE_SLOW_STACKS,
                   "libunwind is not in use (%s), so stacks come from the C library's slower "
                   "unwinder",
                   reason ? reason : "unknown cause");
    }
    if (unwind_backtrace(warm_up, 1) > 0)
        recorder_progress()->measured |= MEASURED_STACKS;
    else
        note_write(NOTE_OTHER, "no unwinder works here, so nothing has a source line");
}

__attribute__((no_sanitize("address"))) static size_t
walk(unw_cursor_t *cursor, const uintptr_t *first, struct return_slot *slots, size_t capacity)
{
    unw_word_t top, address, fp;
    size_t depth = 0;
    int status = -1;

    while (depth < capacity && !get_register(cursor, ARCH_UNWIND_FP, &fp) &&
           (status = step(cursor)) > 0) {
        if (get_register(cursor, UNW_REG_SP, &top) || get_register(cursor, UNW_REG_IP, &address))
            return 0;

        const uintptr_t *place = arch_return_place(fp, top);

        if (!depth && place < first)
            continue;
        if ((depth && place <= slots[depth - 1].place) || *place != address)
            return 0;
        slots[depth++] = (struct return_slot){place, address};
    }
    return (status == 0 || depth == capacity) && depth && slots[0].place == first ? depth : 0;
}

size_t unwind_find_slots(const void *frame, struct return_slot *slots, size_t capacity)
{
    /* On the heap, because the calling thread's stack may be small. */
    struct {
        union { /* libunwind's own getcontext is a function on some processors only */
            ucontext_t context;
            unw_context_t its_start;
        };
        unw_cursor_t cursor;
    } *volatile state = step ? calloc(1, sizeof *state) : NULL;
    size_t depth = 0;

    if (state && getcontext(&state->context) == 0 &&
        init_local(&state->cursor, &state->its_start) == 0)
        depth = walk(&state->cursor, arch_return_place_of_frame(frame), slots, capacity);
    free(state);
    return depth;
}
