/*
 * A thread's Python frames and NVTX range, lent to the threads that work for it while it waits.
 * A borrower points `this_thread.borrowed` at the loan. Any thread.
 */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum { LOAN_DEPTH = 32 };

struct script_loan {
    _Atomic uint64_t signature; /* the hash, or 0 while nothing is lent */
    _Atomic uint64_t hash;      /* of the frames */
    _Atomic uint64_t place;     /* where they were read; the next loan from there keeps them */
    _Atomic uint32_t lender, scope, depth, frames[LOAN_DEPTH];
};

/* These two are the lender's. The second does nothing for another thread. */
void loan_begin(struct script_loan *loan, uint32_t scope);
void loan_end(struct script_loan *loan);

size_t loan_frames(const struct script_loan *loan, uint32_t *ids, size_t capacity);

static inline uint32_t loan_scope(const struct script_loan *loan)
{
    return loan && loan->signature ? loan->scope : 0;
}
