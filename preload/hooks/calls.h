/* Writes the record of a CUDA call that held the host for a while. Any thread, inside a hook. */
#pragma once

#include "preload/driver/call.h"

void calls_write(const struct hooked_call *call, enum api api, uint64_t start, uint64_t end,
                 uint32_t stack);

/* The call began at `start` and has just returned. Its stack is taken now. */
void calls_record(const struct hooked_call *call, enum api api, uint64_t start);

/* The same, unless it was so quick that taking its stack would cost more than it did. */
void calls_record_if_slow(const struct hooked_call *call, enum api api, uint64_t start,
                          uint64_t end);
