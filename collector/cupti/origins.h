/*
 * Joins GPU records to the host calls that caused them, inside the process, so that the trace
 * needs no record for a launch's host side. Keyed by CUPTI's correlation id; the newest quarter
 * of a million calls are remembered. Any thread.
 */
#pragma once

#include "collector/recording/thread.h"

void origins_store(uint32_t correlation, const struct origin *origin);
bool origins_find(uint32_t correlation, struct origin *origin);

/* Takes the page faults of the table's first round, ahead of those who store. One thread. */
void origins_prepare(void);

/* The call's record has arrived, or the call failed and none will. */
void origins_settle(uint32_t correlation);

/* The oldest launch whose record is still due. One thread at a time. */
bool origins_oldest_unsettled(struct origin *origin);

/* After origins_oldest_unsettled, by the same thread: whether very many records are overdue. */
bool origins_are_backed_up(uint64_t launched_before);

/* Around GPU work of cuprof's own, which is kept out of the trace. */
void origins_hide_begin(void);
void origins_hide_end(void);

/* Counts a launch of `function`, and says whether it is one of that kernel's first few. */
bool origins_is_first_launch(const void *function);

/* The string id of a kernel's name. `symbol` is read only the first time. */
uint32_t origins_kernel_name(const void *function, const char *symbol);
