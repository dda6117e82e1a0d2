/*
 * NCCL's calls. They only queue work, so a call has a record of its start, and its kernel carries
 * its id. No plugin is involved, which leaves NCCL's one place for a profiler to the program.
 */
#include "collector/recording/hash.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "preload/driver/interlock.h"
#include "preload/libraries/exchange.h"

#include <unistd.h>

enum { NCCL_IN_PROGRESS = 7, UNIQUE_ID_BYTES = 128 };
enum { HELPER_COUNT, HELPER_RANK };

/* The calls of a group share a kernel, which goes to the largest. */
static _Thread_local struct {
    unsigned depth;
    struct exchange largest; /* has no form before the first call */
    uint64_t captured_calls, captured_bytes;
} group __attribute__((tls_model("initial-exec")));

static bool has_succeeded(int result)
{
    return result == 0 || result == NCCL_IN_PROGRESS;
}

static uint64_t bytes_of(const struct library_call *call, const struct exchange *exchange)
{
    /* By ncclDataType_t. */
    static const uint8_t sizes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
    const struct exchange_form *form = exchange->form;
    unsigned type = (unsigned)library_int(call, form->type);
    uint64_t members = exchange->communicator ? exchange->communicator->members : 0;

    return library_word(call, form->count) * (type < sizeof sizes ? sizes[type] : 0) *
           (form->size == SIZE_FOR_EACH ? members : 1);
}

static void learn(const struct library_call *call, uintptr_t handle, uint64_t identity)
{
    int members = 0, member = 0;

    if (handle && library_ask(call, HELPER_COUNT, handle, (word)&members, 0, 0, 0, 0) == 0 &&
        library_ask(call, HELPER_RANK, handle, (word)&member, 0, 0, 0, 0) == 0)
        communicators_add(handle, identity, (uint32_t)member, (uint32_t)members);
}

static int launch_group(const struct library_call *call)
{
    struct exchange exchange = group.largest;

    if (group.captured_calls) {
        exchange.captured_calls = group.captured_calls;
        exchange.bytes = group.captured_bytes;
    }

    uint32_t id = exchange.form ? exchange_define(&exchange) : 0;

    group.largest = (struct exchange){0};
    group.captured_calls = group.captured_bytes = 0;
    this_thread.product = id ? id | PRODUCT_IS_NEW | PRODUCT_IS_EXCHANGE : 0;
    return library_forward(call);
}

int nccl_exchange(struct library_call *call)
{
    const struct exchange_form *form = call->binding->function->form;
    uintptr_t handle = library_word(call, form->communicator);
    struct exchange exchange = {form, communicators_find(handle)};
    bool is_captured = interlock_is_capturing(library_pointer(call, form->stream));
    uint64_t now = recorder_now();

    if (!is_captured)
        exchange_number(&exchange);
    if (exchange_locate(&exchange, now)) {
        exchange.bytes = bytes_of(call, &exchange);
        if (!group.largest.form || exchange.bytes > group.largest.bytes)
            group.largest = exchange;
        group.captured_calls += is_captured;
        group.captured_bytes += is_captured ? exchange.bytes : 0;
        if (!is_captured)
            exchange_start(&exchange, now);
    }

    int result = group.depth ? library_forward(call) : launch_group(call);

    if (!exchange.communicator && result == 0)
        learn(call, handle, 0);
    return result;
}

int nccl_group_start(struct library_call *call)
{
    group.depth++;
    return library_forward(call);
}

int nccl_group_end(struct library_call *call)
{
    group.depth -= group.depth > 0;
    return group.depth ? library_forward(call) : launch_group(call);
}

/* NCCL gives the handle at once, even where the communicator is made in the background. */
static int join(const struct library_call *call, const void *unique_id, int member)
{
    int result = library_forward(call);
    const uintptr_t *handle = library_pointer(call, 1);

    if (has_succeeded(result) && *handle)
        communicators_add(*handle, hash_bytes(unique_id, UNIQUE_ID_BYTES, 0), (uint32_t)member,
                          (uint32_t)library_int(call, 2));
    return result;
}

/* The id is a structure, and is passed by value. */
int nccl_join(struct library_call *call)
{
    return ABI_PASSES_STRUCTURES_BY_POINTER
               ? join(call, library_pointer(call, 3), library_int(call, 4))
               : join(call, &call->words[ABI_REGISTER_WORDS], library_int(call, 3));
}

int nccl_join_by_many(struct library_call *call)
{
    return join(call, library_pointer(call, 5), library_int(call, 3));
}

int nccl_join_all(struct library_call *call)
{
    int result = library_forward(call), members = library_int(call, 2);
    const uintptr_t *handles = library_pointer(call, 1);
    uint64_t identity = hash_pair((uint64_t)getpid(), recorder_now());

    for (int i = 0; result == 0 && i < members; i++)
        communicators_add(handles[i], identity, (uint32_t)i, (uint32_t)members);
    return result;
}

/* Every member makes a parent's children in the same order. In a group, the handle comes later. */
static int make_child(const struct library_call *call, int color)
{
    struct communicator *parent = communicators_find(library_word(call, 1));
    int result = library_forward(call);
    uint64_t child = parent ? ++parent->children : 0;

    if (result == 0 && !group.depth && parent && parent->identity)
        learn(call, *(const uintptr_t *)library_pointer(call, 4),
              hash_pair(hash_pair(parent->identity, child), (uint32_t)color));
    return result;
}

int nccl_split(struct library_call *call)
{
    return make_child(call, library_int(call, 2));
}

int nccl_shrink(struct library_call *call)
{
    return make_child(call, 0);
}

int nccl_destroy(struct library_call *call)
{
    communicators_forget(library_word(call, 1));
    return library_forward(call);
}
