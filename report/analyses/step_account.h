/*
 * Where a steady step's time goes. Its length, and how long the GPU is busy in it, come from
 * clocks. Which steps are steady is known only at the end, so the account's entries divide its idle
 * time.
 */
#pragma once

#include "report/analyses/account.h"

struct step_entry {
    const struct entry *entry;
    uint64_t ns;         /* of one step, on average */
    uint64_t outside_ns; /* of the entry, before and after the steps */
};

struct step_account {
    const struct account *account;
    uint64_t ns;                    /* of one step, on average; 0 if there is no account of one */
    uint64_t outside_ns;            /* of the run: before and after the steps, and pauses */
    uint64_t pause_ns;              /* rare, long stretches of host work between steps */
    VEC(struct step_entry) entries; /* one for each of the account's, largest in a step first */
};

void step_account_sort(struct step_account *step);

/* Of an entry's time amid the steps, what lies in rare, long pauses. */
uint64_t step_account_pause_ns(const struct account *account, const struct entry *entry);

/* In which the GPU works, of the steps without their pauses. */
double step_account_busy_share(const struct step_account *step);

/* The share that falls in the steps, of what this line does again and again. */
double step_account_line_share(const struct step_account *step, const struct line *line);

extern const struct analysis step_account_analysis;
