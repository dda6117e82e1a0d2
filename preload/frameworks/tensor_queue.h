/*
 * Writes a framework's tensors to the trace. While a taker runs, those of a busy device wait in a
 * queue for it and most go without a reading of the clock, which spares the program most of their
 * cost. Their order stays exact.
 */
#pragma once

#include "common/trace/records.h"

/*
 * Any thread, but one at a time for each device, as under the lock of its allocator. Both ignore
 * `time`, and the first leaves errno alone.
 */
void tensor_queue_put(struct record_tensor tensor);
void tensor_queue_put_failure(struct record_tensor_failed failure);

/* The taker's, every few hundredths of a second. After the last, tensors are written at once. */
void tensor_queue_take(void);
void tensor_queue_take_last(void);
