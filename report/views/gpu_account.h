/* The part of the account's lines that is about the GPU's own time. */
#pragma once

#include "report/views/account.h"

/* Divides `busy_ns`, which is a step's if there are steady ones. */
void gpu_account_add_lines(struct arena *arena, const struct model *model, uint64_t busy_ns,
                           struct account_lines *lines);
void gpu_account_add_asides(struct arena *arena, const struct profile *profile,
                            struct account_lines *lines);
