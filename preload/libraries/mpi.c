/* MPI's calls. A call that returns has two records: its start, and its time. */
#include "collector/annotations/ranges.h"
#include "collector/recording/hash.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "common/util/heat.h"
#include "preload/libraries/exchange.h"
#include "preload/libraries/mpi_library.h"

enum { TYPE_BITS = 8 };

/* The high half of a type's hash, and its size. */
static _Atomic uint64_t type_sizes[1 << TYPE_BITS];

static _Atomic uint64_t *slot_of(uintptr_t type)
{
    return &type_sizes[hash_to_bits(type, TYPE_BITS)];
}

/* 0 for a type that is new, unless MPI has accepted it. */
static uint32_t type_size(uintptr_t type, bool is_accepted)
{
    uint64_t mark = hash_pair(type, 0) >> 32 << 32, known = *slot_of(type);

    if (known >> 32 << 32 == mark)
        return (uint32_t)known;
    if (!is_accepted)
        return 0;

    uint32_t size = mpi_library_type_size(type);

    *slot_of(type) = mark | size;
    return size;
}

static uint64_t elements(const struct library_call *call, const struct exchange *exchange,
                         bool is_accepted)
{
    const struct exchange_form *form = exchange->form;
    uint32_t members = exchange->communicator ? exchange->communicator->members : 0;
    uint64_t count = 0;

    if (form->size != SIZE_BY_LIST) {
        count = library_int(call, form->count) > 0 ? (uint64_t)library_int(call, form->count) : 0;
        return form->size == SIZE_FOR_EACH ? count * members : count;
    }
    for (uint32_t i = 0; is_accepted && i < members; i++)
        count += (uint64_t)((const int *)library_pointer(call, form->count))[i];
    return count;
}

/* Between two groups, MPI ignores a collective's type on some ranks, where it may be junk. */
static uint64_t bytes_of(const struct library_call *call, const struct exchange *exchange,
                         bool is_accepted)
{
    const struct exchange_form *form = exchange->form;
    bool has_members = exchange->communicator && exchange->communicator->members;

    if (!form->count || ((form->flags & EXCHANGE_IS_COLLECTIVE) && !has_members) ||
        (form->in_place && mpi_library_is_in_place(library_word(call, form->in_place))))
        return 0;

    uint64_t count = elements(call, exchange, is_accepted);

    return count
               ? count * type_size(mpi_library_handle(library_word(call, form->type)), is_accepted)
               : 0;
}

COLD static void learn_communicator(struct exchange *exchange, uintptr_t handle)
{
    int saved = errno;

    exchange->communicator = mpi_library_learn(handle);
    exchange_number(exchange);
    errno = saved;
}

HOT int mpi_exchange(struct library_call *call)
{
    const struct exchange_form *form = call->binding->function->form;
    uintptr_t handle =
        form->communicator ? mpi_library_handle(library_word(call, form->communicator)) : 0;
    struct exchange exchange = {form, handle ? communicators_find(handle) : NULL};
    uint64_t start = recorder_now();
    bool is_recorded = exchange_locate(&exchange, start);
    uint32_t id = 0;

    exchange_number(&exchange);
    if (is_recorded) {
        exchange.bytes = bytes_of(call, &exchange, false);
        id = exchange_start(&exchange, start);
    }

    int result = library_forward(call);
    uint64_t end = recorder_now();

    if (SELDOM(!exchange.communicator && handle && result == 0)) {
        learn_communicator(&exchange, handle);
        id = is_recorded ? exchange_define(&exchange) : 0;
    }
    if (!is_recorded)
        return result;
    if (!exchange.bytes && result == 0)
        exchange.bytes = bytes_of(call, &exchange, true);
    recorder_write(&(struct record){RECORD_CALL, .call = {.time = start,
                                                          .duration = end - start,
                                                          .api = API_MPI,
                                                          .stack = exchange.stack,
                                                          .thread = thread_id(),
                                                          .scope = ranges_current_scope(),
                                                          .bytes = result ? 0 : exchange.bytes,
                                                          .exchange = id,
                                                          .sequence = exchange.sequence}});
    return result;
}

int mpi_free_communicator(struct library_call *call)
{
    if (library_pointer(call, 1))
        communicators_forget(mpi_library_handle_at(library_pointer(call, 1)));
    return library_forward(call);
}

int mpi_free_type(struct library_call *call)
{
    if (library_pointer(call, 1))
        *slot_of(mpi_library_handle_at(library_pointer(call, 1))) = 0;
    return library_forward(call);
}
