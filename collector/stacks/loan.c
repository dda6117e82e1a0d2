#include "collector/stacks/loan.h"

#include "collector/recording/hash.h"
#include "collector/recording/thread.h"
#include "collector/stacks/python.h"
#include "common/util/heat.h"

COLD static void read_frames(struct script_loan *loan, uint64_t place)
{
    uint32_t frames[LOAN_DEPTH];
    bool is_fleeting;
    size_t depth = python_frames(frames, LOAN_DEPTH, &is_fleeting);

    loan->signature = 0;
    loan->lender = thread_id();
    loan->place = is_fleeting ? 0 : place;
    loan->depth = (uint32_t)depth;
    for (size_t i = 0; i < depth; i++)
        atomic_store_explicit(&loan->frames[i], frames[i], memory_order_release);
    loan->hash = hash_bytes(frames, depth * sizeof *frames, 0) | 1;
}

/* A reloaded module's code can take the old one's addresses, so the frames are reread at times. */
void loan_begin(struct script_loan *loan, uint32_t scope)
{
    enum { REREAD_PERIOD = 64 };
    uint64_t place = python_signature();

    if (loan->place != place || loan->lender != thread_id() || thread_sample(REREAD_PERIOD))
        read_frames(loan, place);
    atomic_store_explicit(&loan->scope, scope, memory_order_relaxed);
    atomic_store_explicit(&loan->signature, loan->hash, memory_order_release);
}

void loan_end(struct script_loan *loan)
{
    if (loan->signature && loan->lender == thread_id())
        loan->signature = 0;
}

size_t loan_frames(const struct script_loan *loan, uint32_t *ids, size_t capacity)
{
    uint64_t signature = loan->signature;
    size_t depth = signature ? loan->depth : 0;

    if (depth > capacity)
        depth = capacity;
    for (size_t i = 0; i < depth; i++)
        ids[i] = loan->frames[i];
    return loan->signature == signature ? depth : 0;
}
