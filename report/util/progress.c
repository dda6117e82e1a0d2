#include "report/util/progress.h"

#include "common/util/clock.h"
#include "report/util/figures.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>

enum { WIDTH = 40 };

static uint64_t total; /* 0 while there is no bar */
static _Atomic uint64_t done, next_draw;
static atomic_bool is_drawn;

void progress_begin(uint64_t amount)
{
    total = isatty(STDERR_FILENO) ? amount : 0;
    done = 0;
    next_draw = clock_now() + NS_PER_S / 2;
}

void progress_advance(uint64_t amount)
{
    if (!total)
        return;

    uint64_t so_far = smaller(atomic_fetch_add(&done, amount) + amount, total), now = clock_now(),
             due = next_draw;

    if (now < due || !atomic_compare_exchange_strong(&next_draw, &due, now + NS_PER_S / 10))
        return;
    is_drawn = true;
    fprintf(stderr, "\rcuprof: reading [%-*.*s] %3d%%", WIDTH, (int)scaled(WIDTH, so_far, total),
            "########################################", (int)scaled(100, so_far, total));
}

void progress_end(void)
{
    if (atomic_exchange(&is_drawn, false))
        fputs("\r\033[K", stderr);
    total = 0;
}
