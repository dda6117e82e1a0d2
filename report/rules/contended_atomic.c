#include "report/rules/kernel_changes.h"

#include <math.h>

/* Updates of one address in global memory follow each other at this pace, on an H100. */
#define FLOAT_UPDATE_NS 1.76
#define INTEGER_UPDATE_NS 0.76
#define SECTOR_UPDATE_NS 0.3

enum {
    SERIAL_BYTES = 1024, /* this much of memory is updated by one part of the L2 cache */
    MANY = 8,            /* threads on one address, or tries of a compare-and-swap */
    LONGEST_RETRY = 32,  /* instructions */

    NEAR_BYTES = 64 << 10,

    /* With no contention, a warp waits at most so many cycles for a request to random addresses. */
    LONGEST_WAIT = 4000,
    /* And it costs the GPU as much time as this many bytes of memory's traffic, at most. */
    CACHED_BYTES = 2700,
    UNCACHED_BYTES = 12000,
};

#define IDLE_MEMORY 0.15
#define FULL_QUEUE 0.75
#define LEAST_BLAME 0.15

static bool is_atomic(const struct sass_instruction *instruction)
{
    return instruction->kind == SASS_ATOMIC || instruction->kind == SASS_REDUCTION;
}

static bool is_on_floats(const struct sass_instruction *instruction)
{
    enum { GENERIC = 0x1a2, GLOBAL = 0x1a3, REDUCTION = 0x1a6, OLD_FLOAT = 3, OLD_DOUBLE = 6 };
    uint64_t opcode = sass_bits(instruction, 0, 9), type = sass_bits(instruction, 73, 3);

    return opcode == GENERIC || opcode == GLOBAL || opcode == REDUCTION || type == OLD_DOUBLE ||
           (type == OLD_FLOAT && instruction->bytes == sizeof(float));
}

/* The short loop that repeats a compare-and-swap until it succeeds, or NULL. */
static const struct code_loop *retry_loop(const struct gpu_function *function, uint32_t index)
{
    enum { GENERIC = 0x18b, SHARED = 0x18d, GLOBAL = 0x1a9 };
    uint64_t opcode = sass_bits(&function->instructions[index], 0, 9);
    const struct code_loop *innermost = NULL;

    if (opcode != GENERIC && opcode != SHARED && opcode != GLOBAL)
        return NULL;
    VEC_EACH(loop, function->loops.list)
        if (loop->first && loop->first <= index && index <= loop->last &&
            loop->last - loop->first < LONGEST_RETRY)
            innermost = loop;
    return innermost;
}

/* Samples overrate code that runs while few warps are left, so the walks bound it where they can.
 */
static double rate_of(const struct kernel_blame *blame, uint32_t index)
{
    const struct walked_instruction *walked = &blame->walks.instructions[index];
    double counted = blame->warp_rate * ratio(walked->visits, blame->walks.warps);

    return walked->may_run_more || !walked->visits ? fmax(counted, blame->instructions[index].rate)
                                                   : counted;
}

static double tries_of(const struct kernel_blame *blame, uint32_t index)
{
    const struct code_loop *loop = retry_loop(blame->function, index);
    double entries = loop ? rate_of(blame, loop->first - 1) : 0;

    return entries > 0 ? blame->instructions[index].rate / entries : 1;
}

/* A barrier's wait is for whatever holds the slowest warp, and shrinks with that. */
static double share_beside_barriers(const struct kernel_blame *blame, double share)
{
    double at_barriers = 0;

    VEC_EACH(line, blame->lines)
        at_barriers += (*line)->by_expense[EXPENSE_BARRIER];
    return at_barriers < 1 ? share / (1 - at_barriers) : 0;
}

static double remove_retries(struct kernel_change *change, uint32_t index)
{
    const struct code_loop *loop = retry_loop(change->blame->function, index);
    double removed = 1 - 1 / tries_of(change->blame, index), share = 0;

    for (uint32_t i = loop->first; i <= loop->last; i++) {
        change->at[i].removed = removed;
        share += change->blame->instructions[i].share * removed;
    }
    return share_beside_barriers(change->blame, share);
}

/* Where data decides which threads take part, it may be only one, as after a warp's own sum. */
static double threads_on_each(const struct kernel_blame *blame, uint32_t index)
{
    const struct walked_instruction *walked = &blame->walks.instructions[index];
    bool is_guessed = walked->guesses;

    for (uint32_t i = index; i-- > 0 && index - i < LONGEST_RETRY;)
        is_guessed |= sass_is_jump(&blame->function->instructions[i]) &&
                      blame->walks.instructions[i].guesses &&
                      !blame->walks.instructions[i].may_run_more;
    return is_guessed ? 1 : ratio(walked->requests.lanes, walked->requests.addresses);
}

/* The bytes that it updates, together with its neighbours, as in a loop that was unrolled. */
static uint64_t span_of(const struct kernel_blame *blame, uint32_t index)
{
    const struct requests *own = &blame->walks.instructions[index].requests;
    uint64_t lowest = own->lowest, highest = own->highest;

    for (uint32_t i = 0; i < blame->function->count; i++) {
        const struct requests *other = &blame->walks.instructions[i].requests;

        if (is_atomic(&blame->function->instructions[i]) && other->count && !other->is_relative &&
            distance(other->lowest, own->lowest) < NEAR_BYTES) {
            lowest = smaller(lowest, other->lowest);
            highest = larger(highest, other->highest);
        }
    }
    return highest - lowest + blame->function->instructions[index].bytes;
}

/* The share of the time that updates need if they wait for each other. 0 if that is not known. */
static double queueing_share(const struct kernel_blame *blame, uint32_t index)
{
    const struct sass_instruction *instruction = &blame->function->instructions[index];
    const struct requests *requests = &blame->walks.instructions[index].requests;
    double on_each = threads_on_each(blame, index);
    double per_cycle =
        rate_of(blame, index) * ratio(requests->count, blame->walks.instructions[index].visits);

    if (!requests_are_known(requests))
        return 0;
    if (instruction->space == SPACE_SHARED) {
        enum { COUNTS_LANES = 0xf8c };

        return on_each >= MANY && sass_bits(instruction, 0, 12) != COUNTS_LANES
                   ? per_cycle * (on_each - 1)
                   : 0;
    }
    if (requests->is_relative)
        return 0;

    double ns = fmax(on_each * (is_on_floats(instruction) ? FLOAT_UPDATE_NS : INTEGER_UPDATE_NS),
                     ratio(requests->sectors, requests->count) * SECTOR_UPDATE_NS);

    return per_cycle * blame->cycles_per_ns * ns /
           fmax(ratio(span_of(blame, index), SERIAL_BYTES), 1);
}

/* All accesses to global memory, counted as requests to random addresses. */
static double random_requests(const struct kernel_blame *blame)
{
    double rate = 0;

    for (uint32_t i = 0; i < blame->function->count; i++) {
        const struct sass_instruction *instruction = &blame->function->instructions[i];
        const struct requests *requests = &blame->walks.instructions[i].requests;
        bool is_known = requests_are_known(requests) && !is_atomic(instruction);

        if (instruction_is_far(instruction))
            rate += rate_of(blame, i) *
                    (is_known ? ratio(requests->sectors, requests->count * WARP_LANES) : 1);
    }
    return rate;
}

/*
 * Whether memory serves the kernel more slowly than any addresses would explain but for contention.
 * `in_memory` has all waits for memory, since other accesses wait behind an atomic.
 */
static bool is_too_slow(const struct model *model, const struct kernel_blame *blame, uint32_t index,
                        double in_memory)
{
    const struct requests *requests = &blame->walks.instructions[index].requests;
    double memory = kernel_limits_measured_memory(model, blame), rate = random_requests(blame);
    bool is_cached =
        (memory >= 0 && memory < IDLE_MEMORY) ||
        (requests_are_known(requests) && requests->lanes >= MANY * requests->addresses);

    if (!(rate > 0) || (memory >= IDLE_MEMORY && !is_cached))
        return false;

    double cycles = in_memory / rate;
    double bytes = cycles * (double)blame->device->bandwidth / 1e9 / blame->cycles_per_ns;

    return cycles * blame->resident_warps >= LONGEST_WAIT &&
           bytes >= (is_cached ? CACHED_BYTES : UNCACHED_BYTES);
}

static double propose(const struct model *model, struct kernel_change *change)
{
    const struct kernel_blame *blame = change->blame;
    double in_memory = 0, in_atomics = 0, retried = 0, queued = 0, waited = 0;

    VEC_EACH(line, blame->lines) {
        const double *spent = (*line)->by_expense;

        in_atomics += spent[EXPENSE_ATOMICS];
        in_memory += spent[EXPENSE_ATOMICS] + spent[EXPENSE_LOADS] + spent[EXPENSE_STORES] +
                     spent[EXPENSE_CONSTANTS];
    }
    for (uint32_t i = 0; i < blame->function->count; i++) {
        const struct sass_instruction *instruction = &blame->function->instructions[i];
        struct instruction_change *at = &change->at[i];

        if (!is_atomic(instruction))
            continue;
        if (tries_of(blame, i) >= MANY) {
            retried += at->waste = remove_retries(change, i);
            continue;
        }

        bool is_blamed = instruction_is_far(instruction) && in_atomics >= LEAST_BLAME &&
                         blame->instructions[i].share > 0 &&
                         is_too_slow(model, blame, i, in_memory);

        queued += at->waste = queueing_share(blame, i);
        waited = is_blamed ? in_memory : waited;
        at->waste += is_blamed ? blame->instructions[i].share : 0;
        at->removed = at->waste > 0.01 ? 1 : 0;
    }

    /* A queue that is often empty holds nothing up. */
    return fmax(fmax(waited, retried), queued >= FULL_QUEUE ? queued : 0);
}

static const char *evidence_for(const struct model *model, const struct kernel_change *change)
{
    const struct kernel_blame *blame = change->blame;
    const struct requests *requests = &blame->walks.instructions[change->worst].requests;
    double tries = tries_of(blame, change->worst);

    if (tries >= MANY)
        return SAY("a warp tries each update about %.0f times", tries);
    if (requests_are_known(requests) && !requests->is_relative &&
        requests->lowest == requests->highest)
        return "its threads all update one address";
    if (requests_are_known(requests) && threads_on_each(blame, change->worst) >= 2)
        return SAY("%.0f threads of a warp update each address",
                   threads_on_each(blame, change->worst));
    if (requests_are_known(requests) && !requests->is_relative)
        return SAY("its blocks all update the same %s", BYTES(span_of(blame, change->worst)));
    return SAY("the whole GPU finishes only one warp's update every %.1f ns",
               1 / (rate_of(blame, change->worst) * blame->cycles_per_ns));
}

static bool follows_barrier(const struct kernel_blame *blame, uint32_t index)
{
    while (index--)
        if (blame->function->instructions[index].kind == SASS_BARRIER)
            return true;
    return false;
}

static const char *advice_for(const struct kernel_change *change)
{
    const struct kernel_blame *blame = change->blame;
    const struct requests *requests = &blame->walks.instructions[change->worst].requests;
    bool is_combined = requests_are_known(requests) && requests->lanes == requests->addresses &&
                       !blame->walks.instructions[change->worst].guesses &&
                       follows_barrier(blame, change->worst);

    if (blame->function->instructions[change->worst].space == SPACE_SHARED)
        return "Combine the values within each warp by shuffles first, or give each warp its own "
               "copy.";
    return is_combined
               ? "Launch fewer blocks, and let each loop over more of the data before it updates."
               : "Combine the values within each block first, by shuffles or in shared memory. "
                 "Launch few blocks, which each loop over the data and then update once.";
}

static struct finding describe(const struct model *model, const struct kernel_change *change)
{
    const struct kernel_blame *blame = change->blame;
    const struct sass_instruction *atomic = &blame->function->instructions[change->worst];
    bool is_exact = !is_on_floats(atomic) && !retry_loop(blame->function, change->worst);

    return (struct finding){
        .title = SAY("Atomics of %s queue for a few addresses", blame->kernel->short_name),
        .evidence = evidence_for(model, change),
        .advice = SAY("%s%s", advice_for(change),
                      is_exact ? "" : " A sum of floats then rounds differently."),
    };
}

static void apply(struct verdict *verdict, const struct model *model, const void *tally)
{
    (void)tally;
    kernel_changes_apply(verdict, model,
                         &(struct kernel_rule){propose, describe, USUAL_LEAST_GAIN});
}

const struct rule contended_atomic_rule = {apply};
