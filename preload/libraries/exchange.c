#include "preload/libraries/exchange.h"

#include "collector/recording/hash.h"
#include "collector/recording/intern.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "collector/recording/window.h"
#include "collector/stacks/stack.h"
#include "common/util/heat.h"

HOT bool exchange_locate(struct exchange *exchange, uint64_t now)
{
    if (!recorder_is_open() || this_thread.is_inside || !window_is_open(now))
        return false;

    int saved = errno;

    exchange->stack = stack_capture();
    errno = saved;
    return true;
}

COLD static uint32_t define(uint64_t key, const struct exchange *exchange)
{
    const struct communicator *communicator = exchange->communicator;
    int saved = errno;
    struct record record = {RECORD_EXCHANGE,
                            .exchange = {.operation = intern_string(exchange->form->operation),
                                         .flags = exchange->form->flags,
                                         .stack = exchange->stack,
                                         .captured_calls = exchange->captured_calls}};

    if (communicator) {
        record.exchange.communicator = communicator->identity;
        record.exchange.member = communicator->member;
        record.exchange.members = communicator->members;
    }
    if (exchange->captured_calls)
        record.exchange.captured_bytes = exchange->bytes;

    uint32_t id = intern_add(key, &record);

    errno = saved;
    return id;
}

HOT uint32_t exchange_define(const struct exchange *exchange)
{
    uint64_t key = hash_pair(hash_pair((uintptr_t)exchange->form, exchange->stack),
                             (uintptr_t)exchange->communicator);

    if (exchange->captured_calls)
        key = hash_pair(hash_pair(key, exchange->captured_calls), exchange->bytes);

    uint32_t id = intern_find(key);

    return id ? id : define(key, exchange);
}

HOT uint32_t exchange_start(const struct exchange *exchange, uint64_t now)
{
    uint32_t id = exchange_define(exchange);

    recorder_write(
        &(struct record){RECORD_EXCHANGE_START, .exchange_start = {.time = now,
                                                                   .exchange = id,
                                                                   .thread = thread_id(),
                                                                   .sequence = exchange->sequence,
                                                                   .bytes = exchange->bytes}});
    return id;
}
