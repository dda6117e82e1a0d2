/* Calls of MPI and kernels of NCCL on a timeline: first the wait for other ranks, then the rest. */
#pragma once

#include "report/runs/profile.h"

/* The operation and communicator of such a call or kernel. NULL for anything else. */
const struct exchange_row *exchange_parts_row(const struct profile *profile,
                                              const struct record *record);

/* By how much it outlasts its row's transfer. 0 unless the job has split that row. */
uint64_t exchange_parts_wait_ns(const struct profile *profile, const struct record *record);

/* Whether a recorded call of MPI or NCCL is made at this line. */
bool exchange_parts_are_at(const struct profile *profile, const struct line *line);
