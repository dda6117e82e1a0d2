#include "report/analyses/exchanges.h"

static struct exchange_row *find_row(struct exchanges *exchanges, struct replay *replay,
                                     const struct exchange_row *wanted)
{
    const uint64_t key[] = {wanted->stack->line->index, wanted->communicator,
                            XXH3_64bits(wanted->operation, strlen(wanted->operation))};
    void **slot = map_slot(&exchanges->by_key, &replay->arena, key, sizeof key);

    if (!*slot) {
        *slot = memcpy(ARENA_NEW(&replay->arena, struct exchange_row), wanted, sizeof *wanted);
        VEC_PUSH(&replay->arena, exchanges->rows, *slot);
    }
    return *slot;
}

static struct exchange_row *row_of(struct exchanges *exchanges, struct replay *replay, uint64_t id)
{
    const struct record_exchange *exchange = replay_exchange(replay, id);
    struct exchange_row **row =
        &SIDE_ENTRY(&replay->arena, exchanges->by_definition, exchange->id)->row;

    if (!*row)
        *row = find_row(exchanges, replay,
                        &(struct exchange_row){
                            catalog_string_or(&replay->catalog, exchange->operation, "(unnamed)"),
                            replay_stack(replay, exchange->stack), .flags = exchange->flags,
                            .communicator = exchange->communicator, .members = exchange->members});
    return *row;
}

/* A collective is known by its communicator. Any other call is taken for its like at the same line.
 */
static uint64_t key_of(const struct exchange_row *row, uint64_t sequence)
{
    const uint64_t call[] = {row->communicator, sequence};
    const char *label = row->stack->line->label;

    return sequence && row->communicator
               ? XXH3_64bits(call, sizeof call)
               : XXH3_64bits_withSeed(label, strlen(label),
                                      XXH3_64bits(row->operation, strlen(row->operation)) +
                                          row->communicator + row->seen);
}

/* They are kept in order, so most calls are turned away by one comparison. */
static void sample(struct arena *arena, struct exchange_row *row, struct exchange_sample call)
{
    if (row->samples.count < EXCHANGE_SAMPLES)
        VEC_PUSH(arena, row->samples, call);
    else if (call.key >= row->samples.at[row->samples.count - 1].key)
        return;

    size_t place = row->samples.count - 1;

    for (; place && row->samples.at[place - 1].key > call.key; place--)
        row->samples.at[place] = row->samples.at[place - 1];
    row->samples.at[place] = call;
}

static void on_call(struct exchanges *exchanges, struct replay *replay, const struct event *event)
{
    const struct record_call *call = &event->record->call;
    struct exchange_row *row = row_of(exchanges, replay, call->exchange);

    row->seen++;
    if (!event->counts)
        return;
    row->count++;
    row->bytes += call->bytes;
    row->timed++;
    row->ns += call->duration;
    sample(&replay->arena, row,
           (struct exchange_sample){key_of(row, call->sequence), call->duration});
}

/* The call was not seen, as when NCCL is linked statically. */
static struct exchange_row *row_of_kernel(struct exchanges *exchanges, struct replay *replay)
{
    const struct call_totals *call = exchanges->calls->current;

    return find_row(exchanges, replay,
                    &(struct exchange_row){call->name, call->stack, .flags = EXCHANGE_HAS_NO_SIZE});
}

static void on_kernel(struct exchanges *exchanges, struct replay *replay, const struct event *event)
{
    const struct record_kernel *kernel = &event->record->kernel;
    const struct record_exchange *exchange = replay_exchange(replay, kernel->exchange);

    if (!event->counts) {
        if (kernel->exchange)
            row_of(exchanges, replay, kernel->exchange)->seen++;
        return;
    }
    if (!event->work.is_exchange)
        return;

    struct exchange_row *row = kernel->exchange ? row_of(exchanges, replay, kernel->exchange)
                                                : row_of_kernel(exchanges, replay);

    if (!kernel->exchange) {
        row->count++;
    } else if (kernel->flags & WORK_OPENS_PRODUCT) {
        row->count += exchange->captured_calls;
        row->bytes += exchange->captured_bytes;
    }
    row->kernel = row->kernel ? row->kernel : event->work.shape->kernel;
    row->seen++;
    row->timed++;
    row->ns += kernel->duration;
    if (!(kernel->flags & WORK_ESTIMATED))
        sample(&replay->arena, row, (struct exchange_sample){key_of(row, 0), kernel->duration});
}

static void on_start(struct exchanges *exchanges, struct replay *replay,
                     const struct record_exchange_start *start)
{
    if (replay_exchange(replay, start->exchange)->flags & EXCHANGE_IS_MPI)
        return;

    struct exchange_row *row = row_of(exchanges, replay, start->exchange);

    row->count++;
    row->bytes += start->bytes;
}

static void observe(void *state, struct replay *replay, const struct event *event)
{
    if (event->type == RECORD_KERNEL)
        on_kernel(state, replay, event);
    else if (event->type == RECORD_CALL && event->record->call.api == API_MPI)
        on_call(state, replay, event);
    else if (event->type == RECORD_EXCHANGE_START && event->counts)
        on_start(state, replay, &event->record->exchange_start);
}

static void carry_row(struct carry *carry, struct exchanges *exchanges, struct replay *replay,
                      struct exchange_row *row)
{
    if (!CARRY(carry, exchange_row, .operation = &row->operation, .stack = &row->stack,
               .flags = &row->flags, .communicator = &row->communicator, .members = &row->members))
        return;
    row = find_row(exchanges, replay, row);
    CARRY(carry, exchange_row, .kernel = &row->kernel, .count = &row->count, .bytes = &row->bytes,
          .timed = &row->timed, .ns = &row->ns, .seen = &row->seen);
    CARRY_VEC(carry, exchange_row.samples, row->samples, call)
        CARRY(carry, exchange_sample, .key = &call->key, .ns = &call->ns);
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct exchanges *exchanges = state;

    CARRY_EACH(carry, exchanges.rows, exchanges->rows, index)
        carry_row(carry, exchanges, replay,
                  carry->is_loading ? &(struct exchange_row){0} : exchanges->rows.at[index]);
}

const struct analysis exchanges_analysis = {
    ON(RECORD_KERNEL) | ON(RECORD_CALL) | ON(RECORD_EXCHANGE_START), observe, .name = "exchanges",
    .carry = carry_state, .own_types = ON(RECORD_EXCHANGE_START)};
