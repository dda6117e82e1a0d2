#include "collector/host/walk.h"

#include "collector/stacks/foreign_memory.h"
#include "collector/stacks/modules.h"
#include "collector/stacks/unwind.h"

#include <dlfcn.h>
#include <libunwind.h>
#include <sys/auxv.h>
#include <ucontext.h>

enum { CACHED_RULES = 4096, LARGEST_FRAME = 32 << 10, GUESSES = 12 };

static __typeof__(unw_init_remote) *init_remote;
static __typeof__(unw_step) *step;
static __typeof__(unw_get_reg) *get_register;
static __typeof__(unw_get_proc_info) *get_function;
static __typeof__(unw_flush_cache) *flush_cache;
static unw_addr_space_t space;
static uint64_t generation;
static uintptr_t thread_root;

/* The walk in progress. */
static struct {
    const struct snapshot *snapshot;
    uintptr_t fp;
    bool lacked_fp;
    uintptr_t last_sp, last_function; /* of the frame that needed it */
} walk;

static bool read_word(uintptr_t address, unw_word_t *value)
{
    const struct snapshot *snapshot = walk.snapshot;
    uintptr_t offset = address - snapshot->registers.sp;

    if (offset >= snapshot->size || snapshot->size - offset < sizeof *value)
        return foreign_read(value, address, sizeof *value);
    memcpy(value, snapshot->stack + offset, sizeof *value);
    return true;
}

static int access_memory(unw_addr_space_t unused, unw_word_t address, unw_word_t *value, int writes,
                         void *argument)
{
    (void)unused;
    (void)argument;
    return !writes && read_word(address, value) ? 0 : -UNW_EINVAL;
}

static int access_register(unw_addr_space_t unused, unw_regnum_t which, unw_word_t *value,
                           int writes, void *argument)
{
    const struct registers *registers = &walk.snapshot->registers;

    (void)unused;
    (void)argument;
    walk.lacked_fp |= which == ARCH_UNWIND_FP && !walk.fp;
    if (writes)
        return -UNW_EREADONLYREG;
    *value = which == ARCH_UNWIND_IP     ? registers->ip
             : which == UNW_REG_SP       ? registers->sp
             : which == ARCH_UNWIND_FP   ? walk.fp
             : which == ARCH_UNWIND_LINK ? registers->link
                                         : 0;
    return *value ? 0 : -UNW_EBADREG;
}

static int no_generated_code(unw_addr_space_t unused, unw_word_t *list, void *argument)
{
    (void)unused;
    (void)argument;
    *list = 0;
    return -UNW_ENOINFO;
}

/* Unwind tables are found as for the calling thread, and only registers and memory are replaced. */
bool walk_load(void)
{
    __typeof__(unw_get_accessors) *get_accessors;
    __typeof__(unw_create_addr_space) *create_space;
    __typeof__(unw_set_caching_policy) *set_policy;
    __typeof__(unw_set_cache_size) *set_cache_size;
    void *library =
        !space && unwind_open("libunwind.so.8") ? unwind_open(ARCH_UNWIND_LIBRARY) : NULL;
    const unw_addr_space_t *local = library ? UNWIND_SYMBOL(library, unw_local_addr_space) : NULL;

    if (!local || !UNWIND_FIND(get_accessors, library, unw_get_accessors) ||
        !UNWIND_FIND(create_space, library, unw_create_addr_space) ||
        !UNWIND_FIND(set_policy, library, unw_set_caching_policy) ||
        !UNWIND_FIND(init_remote, library, unw_init_remote) ||
        !UNWIND_FIND(step, library, unw_step) || !UNWIND_FIND(get_register, library, unw_get_reg) ||
        !UNWIND_FIND(get_function, library, unw_get_proc_info) ||
        !UNWIND_FIND(flush_cache, library, unw_flush_cache) ||
        !UNWIND_FIND(set_cache_size, library, unw_set_cache_size))
        return space;

    unw_accessors_t accessors = *get_accessors(*local);

    accessors.access_mem = access_memory;
    accessors.access_reg = access_register;
    accessors.get_dyn_info_list_addr = no_generated_code;
    space = create_space(&accessors, 0);
    if (space) {
        set_policy(space, UNW_CACHE_GLOBAL);
        set_cache_size(space, CACHED_RULES, 0);
    }
    return space;
}

/* Returns whether it reached the outermost frame, or had no room for more. */
static bool walk_with(uintptr_t fp, uintptr_t *addresses, size_t capacity, size_t *depth)
{
    unw_cursor_t cursor;
    unw_proc_info_t function;
    unw_word_t ip, sp;
    int status = 1;

    walk.fp = fp;
    walk.lacked_fp = false;
    *depth = 0;
    if (init_remote(&cursor, space, NULL) != 0)
        return false;
    while (status > 0 && *depth < capacity && !get_register(&cursor, UNW_REG_IP, &ip) &&
           !get_register(&cursor, UNW_REG_SP, &sp) && ip) {
        unw_cursor_t before = cursor;

        /* Readers take one from each address, to get from a return to its call. */
        addresses[*depth] = ip + (*depth == 0);
        ++*depth;
        status = step(&cursor);
        if (walk.lacked_fp) {
            walk.last_sp = sp;
            walk.last_function = get_function(&before, &function) == 0 ? function.start_ip : 0;
            return false;
        }
    }
    return status >= 0;
}

/* A saved frame pointer lies just below the address to which its function returns. */
static bool could_be_fp(uintptr_t place, uintptr_t function, bool is_strict)
{
    uint8_t code[ARCH_CALL_BYTES];
    unw_word_t address;
    uintptr_t target;

    if (!read_word((uintptr_t)arch_return_place_of_frame((const void *)place), &address) ||
        address < LARGEST_FRAME || address - place + LARGEST_FRAME < 2 * LARGEST_FRAME ||
        !foreign_read(code, address - sizeof code, sizeof code) ||
        !arch_call_before(code, address, &target))
        return false;
    return !is_strict || !target || target == function ||
           (foreign_read(code, target, sizeof code) && arch_is_stub(code));
}

/* Every thread but the first has the same outermost frame as this one. */
__attribute__((noinline)) static uintptr_t find_thread_root(void)
{
    enum { CAPACITY = 32 };
    static struct snapshot own;
    static ucontext_t context;
    uintptr_t addresses[CAPACITY];
    size_t depth = 0;

    if (getcontext(&context) != 0)
        return 0;
    own.registers = arch_registers_of_signal(&context);
    walk.snapshot = &own;
    foreign_forget();
    walk_with(own.registers.fp, addresses, CAPACITY, &depth);
    return depth ? addresses[depth - 1] : 0;
}

/* What earlier calls have left in a large frame looks like frames too, but seldom leads this far.
 */
static bool is_root(uintptr_t address)
{
    enum { ENTRY_CODE_BYTES = 128 };

    return address == thread_root || address - getauxval(AT_ENTRY) < ENTRY_CODE_BYTES;
}

/*
 * /proc does not give a blocked thread's frame pointer. Where a frame needs it, the nearest word
 * that could be it is tried, first among calls that lead to that very function.
 */
static void guess_fp(uintptr_t *addresses, size_t capacity, size_t *depth)
{
    enum { ALIGNMENT = 2 * sizeof(uintptr_t), NEAR = 2048 };
    uintptr_t first = (walk.last_sp + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT,
              function = walk.last_function;
    size_t certain = *depth;

    for (int is_strict = 1; is_strict >= 0; is_strict--) {
        int guesses = 0;

        for (uintptr_t place = first;
             place < first + (is_strict ? NEAR : LARGEST_FRAME) && guesses < GUESSES;
             place += ALIGNMENT) {
            if (!could_be_fp(place, function, is_strict))
                continue;
            if (walk_with(place, addresses, capacity, depth) && *depth > certain &&
                (*depth == capacity || is_root(addresses[*depth - 1])))
                return;
            guesses++;
        }
    }
    *depth = certain;
}

size_t walk_stack(const struct snapshot *snapshot, uintptr_t *addresses, size_t capacity)
{
    size_t depth = 0;

    if (!space)
        return 0;
    if (generation != modules_generation()) {
        generation = modules_generation();
        flush_cache(space, 0, 0);
    }
    if (!thread_root)
        thread_root = find_thread_root();
    walk.snapshot = snapshot;
    if (!walk_with(snapshot->registers.fp, addresses, capacity, &depth) && walk.lacked_fp &&
        walk.last_function)
        guess_fp(addresses, capacity, &depth);
    return depth;
}
