#include "collector/recording/ticks.h"

#include "collector/recording/thread.h"
#include "common/arch/arch.h"
#include "common/util/clock.h"
#include "common/util/heat.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

/*
 * A reading serves for a number of cycles over which the rate's error adds about 10 ns. That error
 * can be 1e-4 at first, and while NTP changes the clock's speed. Otherwise it is under 5e-6.
 */
enum { SHORT_REACH = 1 << 18, LONG_REACH = 1 << 22, STEADY_DIVISOR = 200000 };
enum { WIDEST_READING = 512, RATE_SHIFT = 32 };

#define SHORTEST_CALIBRATION_NS (2 * NS_PER_MS)
#define CALIBRATION_NS (100 * NS_PER_MS)

static struct clock_anchor first;
static atomic_bool is_trusted;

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

static void calibrate(struct thread_clock *clock, struct clock_anchor now)
{
    struct clock_anchor from = clock->reach ? clock->rate_from : first;
    uint64_t elapsed = since(from.ns, now.ns), former = clock->ns_per_cycle;

    if (now.cycles <= from.cycles ||
        elapsed < (clock->reach ? CALIBRATION_NS : SHORTEST_CALIBRATION_NS))
        return;

    uint64_t rate = (uint64_t)((double)elapsed / (double)(now.cycles - from.cycles) *
                               (double)(UINT64_C(1) << RATE_SHIFT));

    clock->rate_from = now;
    clock->ns_per_cycle = rate;
    clock->reach = since(former, rate) + since(rate, former) <= rate / STEADY_DIVISOR ? LONG_REACH
                                                                                      : SHORT_REACH;
}

COLD static uint64_t renew_anchor(struct thread_clock *clock)
{
    if (!is_trusted)
        return clock_now();

    struct clock_anchor now = read_both();

    if (now.cycles) {
        clock->anchor = now;
        calibrate(clock, now);
    }
    return now.ns;
}

uint64_t ticks_now(void)
{
    struct thread_clock *clock = &this_thread.clock;
    uint64_t cycles = USUALLY(clock->reach) ? arch_cycles() - clock->anchor.cycles : 0;
    uint64_t now = cycles < clock->reach
                       ? clock->anchor.ns + (cycles * clock->ns_per_cycle >> RATE_SHIFT)
                       : renew_anchor(clock);

    /* A new anchor can lie a few nanoseconds behind the old one's last answer. */
    if (USUALLY(now > clock->latest_ns))
        clock->latest_ns = now;
    return clock->latest_ns;
}
