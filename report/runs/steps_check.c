#include "report/runs/steps_check.h"

#include "report/util/escape.h"

#include <stdlib.h>

static const char *why_no_steps(const struct replay *replay)
{
    if (!replay_measured(replay, MEASURED_GPU))
        return "they are found from GPU work, which takes level 2";
    return replay->coverage.cut.to > 1
               ? "they ended before the latest events, which are all that --keep holds"
               : "no kernel or NVTX range comes back regularly, 5 times or more, through most of "
                 "the GPU's work";
}

void steps_check_add(struct steps_check *check, const struct replay *replay)
{
    struct checked_process process = {process_order_of(&replay->header.identity)};

    if (replay_wall_ns(replay))
        check->has_any = true;
    else
        process.complaint = arena_format(&check->arena, "%s has no steady steps: %s", replay->path,
                                         why_no_steps(replay));
    VEC_PUSH(&check->arena, check->processes, process);
}

static int by_rank(const void *left, const void *right)
{
    const struct checked_process *a = left, *b = right;

    return process_order_compare(a->order, b->order);
}

bool steps_check_ranks(struct steps_check *check)
{
    size_t count = check->processes.count;
    bool in_rank = false, in_all = true;

    if (count)
        qsort(check->processes.at, count, sizeof *check->processes.at, by_rank);
    for (size_t i = 0; i < count; i++) {
        const struct checked_process *process = &check->processes.at[i];
        bool is_last = i + 1 == count;

        in_rank |= !process->complaint;
        if (!is_last && process[1].order.rank == process->order.rank)
            continue;
        if (!in_rank && (process->order.rank >= 0 || is_last)) {
            complain("--steps: %s", process->complaint);
            in_all = false;
        }
        in_rank = false;
    }
    check->processes.count = 0;
    return in_all;
}
