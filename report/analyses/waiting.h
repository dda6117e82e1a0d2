/* Joins the exchanges to the account, and splits their time there once the job has told how. */
#pragma once

#include "report/analyses/exchanges.h"
#include "report/analyses/step_account.h"

struct exposed_time {
    uint64_t ns, recurring_ns;
};

/* The part of a row's time in which the GPU did nothing else. */
struct exposed_time waiting_exposed(const struct account *account,
                                    const struct exchanges *exchanges,
                                    const struct exchange_row *row);

/* Moves the rows' waiting from `communication` to `rank-wait`. A second call changes nothing. */
void waiting_split(struct arena *arena, const struct exchanges *exchanges, struct account *account,
                   struct step_account *step);

/* On a shared GPU, moves this share of the waiting for it to `other-turn`, once. */
void waiting_for_turns(struct arena *arena, double share, struct account *account,
                       struct step_account *step);
