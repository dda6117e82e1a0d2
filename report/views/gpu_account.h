/* The account's line for the GPU's time under one verdict. */
#pragma once

#include "report/analyses/gpu_times.h"
#include "report/views/account_line.h"

/* Kernels are given with their shares of `whole_ns`. */
struct account_line gpu_account_line(struct arena *arena, const struct model *model,
                                     const struct judged_time *time, uint64_t whole_ns);
