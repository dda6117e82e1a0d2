#include "collector/recording/ticks.h"

#include "collector/recording/thread.h"
#include "common/arch/arch.h"
#include "common/util/clock.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

/* A reading serves for REACH cycles, over which a rate that is off by 1e-4 adds about 10 ns. */
enum { REACH = 1 << 18, WIDEST_READING = 512, RATE_SHIFT = 32 };

#define SHORTEST_CALIBRATION_NS (2 * NS_PER_MS)

static struct clock_anchor first;
static atomic_bool is_trusted;
static _Atomic uint64_t ns_per_cycle; /* shifted left by RATE_SHIFT; 0 until it is known */

/* The cycles are 0 if the thread was interrupted, and the two readings do not belong together. */
static struct clock_anchor read_both(void)
{
    uint64_t before = arch_cycles(), ns = clock_now(), width = arch_cycles() - before;

    return (struct clock_anchor){width <= WIDEST_READING ? before + width / 2 : 0, ns};
}

/* The kernel keeps time by the counter only if it is steady, and the same on every processor. */
static bool kernel_trusts_counter(void)
{
    FILE *file = fopen("/sys/devices/system/clocksource/clocksource0/current_clocksource", "re");
    char name[32];
    bool trusts =
        file && fgets(name, sizeof name, file) && strcmp(name, ARCH_CLOCK_SOURCE "\n") == 0;

    if (file)
        fclose(file);
    return trusts;
}

void ticks_start(void)
{
    if (!kernel_trusts_counter())
        return;
    for (int try = 0; try < 4 && !first.cycles; try++)
        first = read_both();
    is_trusted = first.cycles != 0;
}

__attribute__((noinline)) static uint64_t renew_anchor(void)
{
    if (!is_trusted)
        return clock_now();

    struct clock_anchor now = read_both();
    uint64_t elapsed = since(first.ns, now.ns);

    if (!ns_per_cycle && now.cycles > first.cycles && elapsed >= SHORTEST_CALIBRATION_NS)
        ns_per_cycle = (uint64_t)((double)elapsed / (double)(now.cycles - first.cycles) *
                                  (double)(UINT64_C(1) << RATE_SHIFT));
    if (ns_per_cycle)
        this_thread.anchor = now;
    return now.ns;
}

uint64_t ticks_now(void)
{
    struct thread_state *thread = &this_thread;
    uint64_t cycles = thread->anchor.cycles ? arch_cycles() - thread->anchor.cycles : REACH;
    uint64_t rate = atomic_load_explicit(&ns_per_cycle, memory_order_relaxed);
    uint64_t now =
        cycles < REACH ? thread->anchor.ns + (cycles * rate >> RATE_SHIFT) : renew_anchor();

    /* A new anchor can lie a few nanoseconds behind the old one's last answer. */
    if (now > thread->latest_ns)
        thread->latest_ns = now;
    return thread->latest_ns;
}
