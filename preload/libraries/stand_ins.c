#include "preload/libraries/stand_ins.h"

#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "collector/stacks/imports.h"
#include "common/util/heat.h"
#include "common/util/lock.h"
#include "preload/libraries/exchange.h"

#include <stdarg.h>
#include <string.h>

/* Enough for every function of three versions. */
enum { STAND_INS = 256 };

static const struct library_function functions[] = {
#define FUNCTION(name, ...) {#name, __VA_ARGS__},
#include "preload/libraries/functions.def"
#define FUNCTION(name, ...) {#name, __VA_ARGS__},
#include "preload/libraries/exchanges.def"
};

static struct lock lock;
static struct library_binding bindings[STAND_INS];
static size_t bound;

const struct library_function *stand_ins_function(const char *name)
{
    static const char prefixes[][5] = {"cubl", "cudn", "cuff", "nccl", "MPI_"};
    bool is_likely = false;

    name += strncmp(name, "PMPI", 4) == 0;
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        is_likely |= *name == *prefixes[i] && strncmp(name, prefixes[i], 4) == 0;
    if (!is_likely)
        return NULL;
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (strcmp(functions[i].name, name) == 0)
            return &functions[i];
    return NULL;
}

/*
 * A call from a deeper frame than the one in progress is the library's own business. One that is no
 * deeper shows that the thread has jumped out of that call.
 */
HOT static int dispatch(const struct library_binding *binding, word first, va_list *rest)
{
    struct library_call call = {binding, {first}};
    const void *frame = __builtin_frame_address(0);

    for (size_t i = 1; i < binding->function->arguments; i++)
        call.words[i] = va_arg(*rest, word);
    if (SELDOM((uintptr_t)frame < (uintptr_t)this_thread.library_frame))
        return library_forward(&call);
    this_thread.library_frame = frame;
    this_thread.product = 0;

    int result = binding->function->hook(&call);

    this_thread.product = 0;
    this_thread.library_frame = NULL;
    return result;
}

/*
 * Both processors pass a variadic function its words as they pass any other's. So a stand-in can
 * read just as many as its caller gave.
 */
// clang-format off
#define SIXTEEN(X, high)                                                                           \
    X(high##0) X(high##1) X(high##2) X(high##3) X(high##4) X(high##5) X(high##6) X(high##7)        \
    X(high##8) X(high##9) X(high##a) X(high##b) X(high##c) X(high##d) X(high##e) X(high##f)
#define EACH_NUMBER(X)                                                                             \
    SIXTEEN(X, 0x0) SIXTEEN(X, 0x1) SIXTEEN(X, 0x2) SIXTEEN(X, 0x3)                                \
    SIXTEEN(X, 0x4) SIXTEEN(X, 0x5) SIXTEEN(X, 0x6) SIXTEEN(X, 0x7)                                \
    SIXTEEN(X, 0x8) SIXTEEN(X, 0x9) SIXTEEN(X, 0xa) SIXTEEN(X, 0xb)                                \
    SIXTEEN(X, 0xc) SIXTEEN(X, 0xd) SIXTEEN(X, 0xe) SIXTEEN(X, 0xf)
// clang-format on

#define DEFINE(number)                                                                             \
    static int stand_in_##number(word first, ...)                                                  \
    {                                                                                              \
        va_list rest;                                                                              \
                                                                                                   \
        va_start(rest, first);                                                                     \
                                                                                                   \
        int result = dispatch(&bindings[number], first, &rest);                                    \
                                                                                                   \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }
EACH_NUMBER(DEFINE)

#define ADDRESS(number) stand_in_##number,
static int (*const stand_ins[STAND_INS])(word first, ...) = {EACH_NUMBER(ADDRESS)};

static size_t index_of(const struct library_binding *binding)
{
    size_t index = 0;

    if (!lock_take(&lock))
        return STAND_INS;
    while (index < bound && memcmp(&bindings[index], binding, sizeof *binding) != 0)
        index++;
    if (index == bound && bound < STAND_INS)
        bindings[bound++] = *binding;
    lock_release(&lock);
    return index;
}

uintptr_t stand_ins_bind(const struct library_function *function, uintptr_t address,
                         const struct dl_phdr_info *library)
{
    static atomic_bool has_warned;
    struct library_binding binding = {function, address, .library = library->dlpi_addr};

    for (size_t i = 0; i < LIBRARY_HELPERS && function->helpers[i]; i++) {
        binding.helpers[i] = imports_offered_by(library, function->helpers[i]);
        if (!binding.helpers[i])
            return 0;
    }

    size_t index = index_of(&binding);

    if (index < STAND_INS)
        return (uintptr_t)stand_ins[index];
    if (!atomic_exchange(&has_warned, true))
        recorder_warn("too many copies of GPU libraries were loaded, so calls of %s and "
                      "later ones are not recorded",
                      library->dlpi_name);
    return 0;
}
