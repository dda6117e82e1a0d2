#include "preload/light/durations.h"

#include "common/util/clock.h"
#include "common/util/heat.h"

#include <stdatomic.h>

enum { SETS = 1 << 12, WAYS = 4 };

/* A variant's first launches are timed, and more while none of those has finished. */
enum { FIRST_TIMED = 4, MOST_BEFORE_RESULT = 32 };

/* With a result of its own, a variant needs no more than this many launches to be settled. */
enum { FEWEST_TO_SETTLE = 8 };

/* The mean follows about this many timings, and a thread's pace this many launches. */
enum { REMEMBERED = 32, PACE_WINDOW = 256 };

/*
 * Two events take 2 us of the GPU's time. Amid a framework's code they take up to 25 us of the
 * host's, which is hidden only while the GPU has work waiting.
 */
#define SPACING_NS (2 * NS_PER_MS)
enum { HOST_BOUND_DIVISOR = 8, HOST_SPACINGS = 2 };
#define WAITING_NS (SPACING_NS / 4)
#define ALWAYS_TIMED_NS (400 * NS_PER_US)

/* A program that never repeats a shape has only first launches, so those have an allowance. */
#define FIRST_SPACING_NS SPACING_NS
#define FIRST_ALLOWANCE_NS (4096 * FIRST_SPACING_NS)

#define LOAD(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define STORE(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

static struct known_duration {
    _Atomic uint32_t key;
    _Atomic uint16_t launches, timings; /* both stop counting early */
    _Atomic uint64_t mean_ns;
} variants[SETS][WAYS], families[SETS][WAYS];

static _Atomic uint64_t firsts_paid_until;
static _Atomic uint64_t usual_wait_ns; /* of timed work in its queue, of late */

static _Thread_local struct thread_pace {
    uint64_t last_ns, random;
    uint64_t window_ns, work_ns; /* how long its latest launches took to make, and to run */
} pace __attribute__((tls_model("initial-exec")));

static struct known_duration *find(struct known_duration table[SETS][WAYS], uint32_t key)
{
    for (struct known_duration *variant = table[key % SETS]; variant < table[key % SETS] + WAYS;
         variant++)
        if (LOAD(variant->key) == key)
            return variant;
    return NULL;
}

/* It takes the place of the least used, which ages the others so that none stays for ever. */
static struct known_duration *find_or_add(struct known_duration table[SETS][WAYS], uint32_t key)
{
    struct known_duration *set = table[key % SETS], *variant = find(table, key);

    if (variant)
        return variant;
    variant = set;
    for (struct known_duration *other = set + 1; other < set + WAYS; other++)
        if (LOAD(other->launches) < LOAD(variant->launches))
            variant = other;
    for (struct known_duration *other = set; LOAD(variant->key) && other < set + WAYS; other++)
        if (LOAD(other->launches) > FIRST_TIMED)
            STORE(other->launches, (uint16_t)(LOAD(other->launches) - 1));
    STORE(variant->launches, 0);
    STORE(variant->timings, 0);
    STORE(variant->mean_ns, 0);
    STORE(variant->key, key);
    return variant;
}

static uint64_t mean_in(struct known_duration table[SETS][WAYS], uint32_t key)
{
    struct known_duration *variant = find(table, key);

    return variant ? LOAD(variant->mean_ns) : 0;
}

uint64_t durations_estimate(const struct light_work *work)
{
    uint64_t mean = mean_in(variants, work->variant);

    return mean ? mean : mean_in(families, work->family);
}

static uint64_t slide(uint64_t window, uint64_t ns)
{
    return window - window / PACE_WINDOW + (ns < SPACING_NS ? ns : SPACING_NS);
}

static struct thread_pace pace_after(uint64_t now, uint64_t mean)
{
    return (struct thread_pace){
        now,
        (USUALLY(pace.random) ? pace.random : now) * UINT64_C(6364136223846793005) +
            UINT64_C(1442695040888963407),
        slide(pace.window_ns, since(pace.last_ns, now)), slide(pace.work_ns, mean)};
}

static bool can_afford_first(uint64_t now)
{
    uint64_t paid = LOAD(firsts_paid_until);

    if (paid > now + FIRST_ALLOWANCE_NS)
        return false;
    STORE(firsts_paid_until, (paid > now ? paid : now) + FIRST_SPACING_NS);
    return true;
}

/* A thread's own pace does not show the work with which other threads keep the GPU busy. */
static bool is_host_bound(const struct thread_pace *at)
{
    return at->work_ns < at->window_ns - at->window_ns / 4 && LOAD(usual_wait_ns) < WAITING_NS;
}

/* At random, so that a loop's rhythm cannot hide a part of it. */
static bool is_drawn(const struct thread_pace *at, uint64_t mean)
{
    uint64_t interval = at->window_ns / PACE_WINDOW / HOST_SPACINGS;
    uint64_t chance = mean > interval ? mean : interval;
    uint64_t draw = (at->random >> 32) * SPACING_NS >> 32;

    return draw < chance && (draw * HOST_BOUND_DIVISOR < chance || !is_host_bound(at));
}

bool durations_choose(const struct light_work *work)
{
    struct known_duration *variant = find_or_add(variants, work->variant);
    uint64_t mean = LOAD(variant->mean_ns);
    uint16_t launches = LOAD(variant->launches);

    pace = pace_after(work->called, mean);

    if (launches < MOST_BEFORE_RESULT) {
        bool settles = mean && launches + 1 >= FEWEST_TO_SETTLE;

        STORE(variant->launches, (uint16_t)(settles ? MOST_BEFORE_RESULT : launches + 1));
        if ((launches < FIRST_TIMED || !mean) && can_afford_first(work->called))
            return true;
    }
    if (!mean && !(mean = mean_in(families, work->family)) && !launches)
        return true;
    return mean >= ALWAYS_TIMED_NS || is_drawn(&pace, mean);
}

static void learn(struct known_duration *variant, uint64_t duration, bool is_rough)
{
    uint64_t timings = LOAD(variant->timings), mean = LOAD(variant->mean_ns);

    if (is_rough && timings)
        return;
    STORE(variant->mean_ns, (mean * timings + duration + timings / 2) / (timings + 1));
    if (!is_rough && timings + 1 < REMEMBERED)
        STORE(variant->timings, (uint16_t)(timings + 1));
}

void durations_learn(const struct light_work *work, uint64_t duration, bool is_rough)
{
    struct known_duration *variant = find(variants, work->variant);
    struct known_duration *family = find_or_add(families, work->family);

    if (variant)
        learn(variant, duration, is_rough);
    learn(family, duration, is_rough);
    STORE(family->launches, (uint16_t)(LOAD(family->timings) + 1));
}

void durations_learn_wait(uint64_t ns)
{
    enum { SMOOTHING = 8 };
    uint64_t usual = LOAD(usual_wait_ns);

    STORE(usual_wait_ns,
          usual - usual / SMOOTHING + (ns < SPACING_NS ? ns : SPACING_NS) / SMOOTHING);
}
