#include "report/views/live.h"

#include "report/util/escape.h"
#include "report/views/live_stall.h"

/* The summary, each table's gap and title, and a last line that must not scroll. */
enum { FIXED_ROWS = 10 };

struct sum {
    const char *label, *memory;
    uint64_t count, amount, recent;
};

struct sums {
    struct map by_label;
    VEC(struct sum *) list;
};

static struct sum *sum_for(struct arena *arena, struct sums *sums, const char *key,
                           const char *label)
{
    void **slot = map_text_slot(&sums->by_label, arena, key);

    if (!*slot) {
        struct sum *sum = *slot = ARENA_NEW(arena, struct sum);

        sum->label = label;
        VEC_PUSH(arena, sums->list, sum);
    }
    return *slot;
}

static void draw_sites(const struct view *view, struct arena *arena, const struct run *run)
{
    static const struct section section = {"live"};
    struct table table = {arena, &section};
    struct sums sums = {0};

    TABLE_COLUMNS(&table, {NULL, "Live memory by site"}, {NULL, "memory"},
                  {NULL, "blocks", AS_COUNT}, {NULL, "live", AS_BYTES});
    VEC_EACH(profile, run->profiles) {
        VEC_EACH(site, (*profile)->model.memory.sites) {
            struct sum *sum =
                sum_for(arena, &sums,
                        arena_format(arena, "%d%s", (*site)->site->memory, (*site)->site->label),
                        (*site)->site->label);

            sum->memory = memory_names[(*site)->site->memory];
            sum->count += (*site)->live_blocks;
            sum->amount += (*site)->live_bytes;
        }
    }
    VEC_EACH(sum, sums.list)
        if ((*sum)->count)
            TABLE_ROW(&table, (*sum)->amount, text((*sum)->label), text((*sum)->memory),
                      number((*sum)->count), number((*sum)->amount));
    table_sort(&table);
    table.rows.count = smaller(table.rows.count, view->top);
    text_table(view, &table);
}

static void draw_kernels(const struct view *view, struct arena *arena, const struct run *run,
                         struct live_history *history, uint64_t span)
{
    static const struct section section = {"kernels"};
    struct table table = {arena, &section};
    struct sums sums = {0};

    TABLE_COLUMNS(&table, {NULL, "Busiest kernels"}, {NULL, "now", AS_SHARE},
                  {NULL, "launches", AS_COUNT}, {NULL, "total", AS_TIME});
    VEC_EACH(profile, run->profiles) {
        VEC_EACH(kernel, (*profile)->replay->kernels.list) {
            const struct kernel_time *timed = kernel_times_of(&(*profile)->model.kernels, *kernel);
            struct sum *sum = sum_for(arena, &sums, (*kernel)->symbol, (*kernel)->short_name);
            const uint64_t key[] = {(*profile)->replay->header.identity.checksum, (*kernel)->index};
            void **earlier = map_slot(&history->kernels, &history->arena, key, sizeof key);

            sum->count += timed->launches;
            sum->amount += timed->ns;
            sum->recent += timed->ns - (uintptr_t)*earlier;
            *earlier = (void *)(uintptr_t)timed->ns;
        }
    }
    VEC_EACH(sum, sums.list)
        TABLE_ROW(&table, (*sum)->recent * 1024 + (*sum)->amount / 1024, text((*sum)->label),
                  real(span, ratio(smaller((*sum)->recent / run->profiles.count, span), span)),
                  number((*sum)->count), number((*sum)->amount));
    table_sort(&table);
    table.rows.count = smaller(table.rows.count, view->top);
    text_table(view, &table);
}

static void draw_line(const struct view *view, const char *words)
{
    escape_fit(view->out, words, view->width);
    fputc('\n', view->out);
}

void live_draw(const struct view *given, struct run *run, struct live_history *history, size_t rows)
{
    struct live_history now = {history->arena, history->kernels};
    uint64_t live[MEMORY_KINDS] = {0}, hits = 0, misses = 0, idle = 0, running = 0, lost = 0;
    struct profile *first = run->profiles.at[0];
    struct view view = *given;
    struct arena arena = {0};

    VEC_EACH(each, run->profiles) {
        const struct profile *profile = *each;
        struct pool_summary pool = allocator_pool_summary(&profile->model.allocator);

        for (int kind = 0; kind < MEMORY_KINDS; kind++)
            live[kind] += profile->replay->allocations.live_bytes[kind];
        hits += pool.hits;
        misses += pool.misses;
        idle += pool.idle_bytes;
        now.time = larger(now.time, profile->replay->end_ns);
        now.launches += profile->model.kernels.launches;
        now.busy_ns += profile->replay->timelines.any.busy_ns;
        now.moved[UVM_HTOD] += profile->model.unified.totals.bytes[UVM_HTOD];
        now.moved[UVM_DTOH] += profile->model.unified.totals.bytes[UVM_DTOH];
        running += profile->replay->state == STATE_RUNNING;
        lost += replay_lost_records(profile->replay);
    }

    uint64_t span = since(history->time, now.time);

    text_style(&view, BOLD);
    draw_line(
        &view,
        arena_format(
            &arena, "cuprof watch  %s  %s after %s%s%s", first->replay->header.identity.program,
            run->profiles.count > 1
                ? arena_format(&arena, "%s of %zu running", COUNT(running), run->profiles.count)
                : replay_ending(first->replay),
            TIME(now.time), lost ? "  RECORDS LOST" : "",
            first->replay->header.identity.options & TRACE_SIMULATED ? "  SIMULATED" : ""));
    text_style(&view, PLAIN);
    draw_line(&view, arena_format(&arena, "  Live    %s device, %s managed, %s pinned",
                                  BYTES(live[MEMORY_DEVICE]), BYTES(live[MEMORY_MANAGED]),
                                  BYTES(live[MEMORY_PINNED])));
    draw_line(&view,
              !replay_measured(first->replay, MEASURED_GPU) ? "  GPU     not measured"
              : !span
                  ? "  GPU     no news since the last screen"
                  : arena_format(
                        &arena, "  GPU     %s busy, %s launches/s",
                        SHARE(smaller((now.busy_ns - history->busy_ns) / run->profiles.count, span),
                              span),
                        COUNT(scaled(now.launches - history->launches, NS_PER_S, span))));
    draw_line(
        &view,
        !replay_measured(first->replay, MEASURED_UVM) ? "  Moving  not measured"
        : !span
            ? "  Moving  no news since the last screen"
            : arena_format(
                  &arena, "  Moving  %s/s to GPU, %s/s to host",
                  BYTES(scaled(now.moved[UVM_HTOD] - history->moved[UVM_HTOD], NS_PER_S, span)),
                  BYTES(scaled(now.moved[UVM_DTOH] - history->moved[UVM_DTOH], NS_PER_S, span))));
    draw_line(&view, arena_format(&arena, "  Pool    %s hits, %s misses, %s idle", COUNT(hits),
                                  COUNT(misses), BYTES(idle)));
    *history = now;
    rows = since(run->profiles.count > 1 ? live_stall_draw(&view, run) : 0, rows);
    view.shows_all = true;
    view.top = since(FIXED_ROWS, rows) / 2;
    draw_sites(&view, &arena, run);
    draw_kernels(&view, &arena, run, history, span);
    arena_free(&arena);
}

void live_forget(struct live_history *history)
{
    arena_free(&history->arena);
}
