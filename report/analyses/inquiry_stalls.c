/* The instruction that each of a kernel's stalls is blamed on. */
#include "report/analyses/inquiry.h"

#include <math.h>

static enum expense expense_of(const struct sass_instruction *instruction)
{
    static const enum expense by_kind[SASS_CLASSES] = {
        [SASS_LOAD] = EXPENSE_LOADS,         [SASS_COPY] = EXPENSE_LOADS,
        [SASS_STORE] = EXPENSE_STORES,       [SASS_TEXTURE] = EXPENSE_TEXTURES,
        [SASS_FP64] = EXPENSE_DOUBLES,       [SASS_WIDEN] = EXPENSE_DOUBLES,
        [SASS_NARROW] = EXPENSE_DOUBLES,     [SASS_SPECIAL] = EXPENSE_SPECIAL,
        [SASS_CONVERSION] = EXPENSE_SPECIAL, [SASS_TENSOR] = EXPENSE_TENSOR,
        [SASS_SHUFFLE] = EXPENSE_SHUFFLES,   [SASS_BARRIER] = EXPENSE_BARRIER,
        [SASS_FENCE] = EXPENSE_FENCE};
    static const enum expense by_space[SPACE_GENERIC + 1] = {[SPACE_LOCAL] = EXPENSE_LOCAL,
                                                             [SPACE_SHARED] = EXPENSE_SHARED,
                                                             [SPACE_CONSTANT] = EXPENSE_CONSTANTS};

    if (instruction->kind == SASS_ATOMIC || instruction->kind == SASS_REDUCTION)
        return EXPENSE_ATOMICS;
    if (by_space[instruction->space])
        return by_space[instruction->space];
    return by_kind[instruction->kind] ? by_kind[instruction->kind] : EXPENSE_ARITHMETIC;
}

/* For a stall that stays where it is. */
static enum expense expense_in_place(const struct stall *stall,
                                     const struct sass_instruction *instruction)
{
    static const struct {
        const char *reason;
        enum expense expense;
    } fixed[] = {{"long_scoreboard", EXPENSE_LOADS},
                 {"barrier", EXPENSE_BARRIER},
                 {"membar", EXPENSE_FENCE},
                 {"imc_miss", EXPENSE_CONSTANTS},
                 {"branch_resolving", EXPENSE_BRANCHES},
                 {"no_instructions", EXPENSE_FETCHING},
                 {"gmma", EXPENSE_TENSOR},
                 {"warpgroup_arrive", EXPENSE_TENSOR},
                 {"sleeping", EXPENSE_OTHER},
                 {"misc", EXPENSE_OTHER},
                 {"drain", EXPENSE_STORES}};
    enum expense own = expense_of(instruction);

    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        if (is_reason(stall, fixed[i].reason))
            return fixed[i].expense;
    return is_reason(stall, "wait") && own == EXPENSE_ARITHMETIC ? EXPENSE_CHAINS : own;
}

/* The queue of global and local memory feeds this one, which all these units share. */
static bool is_queued(const struct sass_instruction *instruction)
{
    return instruction_is_far(instruction) || instruction->space == SPACE_SHARED ||
           instruction->kind == SASS_SHUFFLE || instruction_is_special(instruction);
}

static bool is_not_far(const struct sass_instruction *instruction)
{
    return !instruction_is_far(instruction);
}

/* How much of its unit's time an instruction takes. An atomic takes a turn for each thread. */
static double weight_of(const struct inquiry *inquiry, uint32_t index)
{
    const struct sass_instruction *instruction = &inquiry->code[index];
    const struct walked_instruction *walked = &inquiry->result->walks.instructions[index];
    const struct requests *requests = &walked->requests;
    double turns = expense_of(instruction) == EXPENSE_ATOMICS ? ratio(walked->lanes, walked->visits)
                   : instruction_is_special(instruction)      ? 2
                   : requests->unknown > requests->count && instruction_is_far(instruction)
                       ? UNKNOWN_PASSES
                       : ratio(requests->passes, requests->count);

    /* What ran too seldom to be seen issuing is still to blame if nothing else is. */
    return (inquiry->result->instructions[index].rate + 1e-9) * fmax(turns, 1);
}

static void charge(struct inquiry *inquiry, uint32_t index, enum expense expense, double share)
{
    struct blamed_instruction *blamed = &inquiry->result->instructions[index];

    blamed->share += share;
    blamed->line->share += share;
    blamed->line->by_expense[expense] += share;
}

/* Among what the latest search found. Returns false if none of that fits. */
static bool spread(struct inquiry *inquiry, bool (*fits)(const struct sass_instruction *),
                   uint64_t samples)
{
    double weight = 0;

    VEC_EACH(index, inquiry->search.found)
        weight += fits(&inquiry->code[*index]) ? weight_of(inquiry, *index) : 0;
    VEC_EACH(index, inquiry->search.found)
        if (fits(&inquiry->code[*index]))
            charge(inquiry, *index, expense_of(&inquiry->code[*index]),
                   ratio(samples, inquiry->samples) * weight_of(inquiry, *index) / weight);
    return weight > 0;
}

/* Reading a thread's number or an argument takes long only in a queue that others have filled. */
static bool is_held_up(struct inquiry *inquiry, const struct stall *stall)
{
    enum { LONGEST_OWN_WAIT = 200 }; /* cycles */
    const struct kernel_blame *result = inquiry->result;

    if (!is_reason(stall, "short_scoreboard"))
        return false;
    causes_of_wait(&inquiry->search, stall->index);
    VEC_EACH(index, inquiry->search.found)
        if (is_queued(&inquiry->code[*index]) || inquiry->code[*index].reads[0].count)
            return false;
    return inquiry->search.found.count && result->issue_share > 0 &&
           ratio(stall->count, inquiry->samples) * result->resident_warps >
               LONGEST_OWN_WAIT * result->instructions[stall->index].rate;
}

static bool follow_back(struct inquiry *inquiry, const struct stall *stall)
{
    bool is_short = is_reason(stall, "short_scoreboard");

    if (is_short || is_reason(stall, "long_scoreboard"))
        causes_of_wait(&inquiry->search, stall->index);
    else if (is_reason(stall, "drain"))
        causes_of_drain(&inquiry->search, stall->index);
    else
        return false;
    return spread(inquiry, is_short ? is_not_far : instruction_is_far, stall->count);
}

/* All of a multiprocessor's warps share a queue, so whatever any of them runs may have filled it.
 */
void inquiry_blame_stalls(struct inquiry *inquiry)
{
    uint64_t far_queue = 0, shared_queue = 0;

    VEC_EACH(stall, inquiry->stalls) {
        if (is_reason(stall, "mio_throttle") || is_reason(stall, "short_scoreboard"))
            inquiry->result->shared_idle_share += ratio(stall->not_issued, inquiry->samples);
        if (is_reason(stall, "lg_throttle"))
            far_queue += stall->count;
        else if (is_reason(stall, "mio_throttle") || is_held_up(inquiry, stall))
            shared_queue += stall->count;
        else if (!follow_back(inquiry, stall))
            charge(inquiry, stall->index, expense_in_place(stall, &inquiry->code[stall->index]),
                   ratio(stall->count, inquiry->samples));
    }
    inquiry->search.found.count = 0;
    for (uint32_t i = 0; i < inquiry->count; i++)
        VEC_PUSH(inquiry->scratch, inquiry->search.found, i);
    spread(inquiry, instruction_is_far, far_queue);
    spread(inquiry, is_queued, shared_queue);
}
