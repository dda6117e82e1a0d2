#include "report/views/live.h"

#include "report/util/escape.h"
#include "report/views/live_stall.h"

/* The summary, each table's gap and title, and a last line that must not scroll. */
enum { FIXED_ROWS = 10 };

struct live_sum {
    const char *key, *label, *memory;
    uint64_t count, amount;
};

static struct live_sum *sum_for(struct arena *arena, struct live_sums *sums, const char *key,
                                const char *label)
{
    void **slot = map_text_slot(&sums->by_key, arena, key);

    if (!*slot) {
        struct live_sum *sum = *slot = ARENA_NEW(arena, struct live_sum);

        sum->key = arena_format(arena, "%s", key);
        sum->label = arena_format(arena, "%s", label);
        VEC_PUSH(arena, sums->list, sum);
    }
    return *slot;
}

static void add_sums(struct live_totals *totals, const struct profile *profile)
{
    struct arena keys = {0};

    VEC_EACH(used, profile->model.memory.sites) {
        const struct site *site = (*used)->site;
        struct live_sum *sum =
            sum_for(&totals->arena, &totals->sites,
                    arena_format(&keys, "%d%s", site->memory, site->label), site->label);

        sum->memory = memory_names[site->memory];
        sum->count += (*used)->live_blocks;
        sum->amount += (*used)->live_bytes;
    }
    VEC_EACH(kernel, profile->replay->kernels.list) {
        const struct kernel_time *timed = kernel_times_of(&profile->model.kernels, *kernel);
        struct live_sum *sum =
            sum_for(&totals->arena, &totals->kernels, (*kernel)->symbol, (*kernel)->short_name);

        sum->count += timed->launches;
        sum->amount += timed->ns;
    }
    arena_free(&keys);
}

void live_add(struct live_totals *totals, const struct profile *profile)
{
    struct replay *replay = profile->replay;
    struct pool_summary pool = allocator_pool_summary(&profile->model.allocator);

    if (!totals->processes++) {
        totals->program = arena_format(&totals->arena, "%s", replay->header.identity.program);
        totals->ending = arena_format(&totals->arena, "%s", replay_ending(replay));
        totals->is_simulated = replay->header.identity.options & TRACE_SIMULATED;
        totals->has_gpu = replay_measured(replay, MEASURED_GPU);
        totals->has_uvm = replay_measured(replay, MEASURED_UVM);
    }
    for (int kind = 0; kind < MEMORY_KINDS; kind++)
        totals->live[kind] += replay->allocations.live_bytes[kind];
    totals->hits += pool.hits;
    totals->misses += pool.misses;
    totals->idle += pool.idle_bytes;
    totals->time = larger(totals->time, replay->end_ns);
    totals->launches += profile->model.kernels.launches;
    totals->busy_ns += replay->timelines.any.busy_ns;
    totals->moved[UVM_HTOD] += profile->model.unified.totals.bytes[UVM_HTOD];
    totals->moved[UVM_DTOH] += profile->model.unified.totals.bytes[UVM_DTOH];
    totals->running += replay->state == STATE_RUNNING;
    totals->lost += replay_lost_records(replay);
    add_sums(totals, profile);
    live_stall_add(&totals->job, profile);
}

void live_finish(struct live_totals *totals)
{
    if (totals->processes > 1)
        job_finish(&totals->job, &(struct suppressions){0});
}

void live_clear(struct live_totals *totals)
{
    job_free(&totals->job);
    arena_free(&totals->arena);
    *totals = (struct live_totals){0};
}

static void draw_sites(const struct view *view, struct arena *arena, const struct live_totals *now)
{
    static const struct section section = {"live"};
    struct table table = {arena, &section};

    TABLE_COLUMNS(&table, {NULL, "Live memory by site"}, {NULL, "memory"},
                  {NULL, "blocks", AS_COUNT}, {NULL, "live", AS_BYTES});
    VEC_EACH(sum, now->sites.list)
        if ((*sum)->count)
            TABLE_ROW(&table, (*sum)->amount, text((*sum)->label), text((*sum)->memory),
                      number((*sum)->count), number((*sum)->amount));
    table_sort(&table);
    table.rows.count = smaller(table.rows.count, view->top);
    text_table(view, &table);
}

static void draw_kernels(const struct view *view, struct arena *arena,
                         const struct live_totals *now, struct live_history *history, uint64_t span)
{
    static const struct section section = {"kernels"};
    struct table table = {arena, &section};

    TABLE_COLUMNS(&table, {NULL, "Busiest kernels"}, {NULL, "now", AS_SHARE},
                  {NULL, "launches", AS_COUNT}, {NULL, "total", AS_TIME});
    VEC_EACH(each, now->kernels.list) {
        const struct live_sum *sum = *each;
        void **earlier = map_text_slot(&history->kernels, &history->arena, sum->key);
        uint64_t recent = since((uintptr_t)*earlier, sum->amount);

        *earlier = (void *)(uintptr_t)sum->amount;
        TABLE_ROW(&table, recent * 1024 + sum->amount / 1024, text(sum->label),
                  real(span, ratio(smaller(recent / now->processes, span), span)),
                  number(sum->count), number(sum->amount));
    }
    table_sort(&table);
    table.rows.count = smaller(table.rows.count, view->top);
    text_table(view, &table);
}

static void draw_line(const struct view *view, const char *words)
{
    escape_fit(view->out, words, view->width);
    fputc('\n', view->out);
}

static void draw_rates(const struct view *view, struct arena *arena, const struct live_totals *now,
                       const struct live_history *history, uint64_t span)
{
    uint64_t busy_ns = since(history->busy_ns, now->busy_ns) / now->processes;
    uint64_t launches = since(history->launches, now->launches);
    uint64_t to_gpu = since(history->moved[UVM_HTOD], now->moved[UVM_HTOD]);
    uint64_t to_host = since(history->moved[UVM_DTOH], now->moved[UVM_DTOH]);

    draw_line(view, !now->has_gpu ? "  GPU     not measured"
                    : !span       ? "  GPU     no news since the last screen"
                                  : arena_format(arena, "  GPU     %s busy, %s launches/s",
                                                 SHARE(smaller(busy_ns, span), span),
                                                 COUNT(scaled(launches, NS_PER_S, span))));
    draw_line(view, !now->has_uvm ? "  Moving  not measured"
                    : !span       ? "  Moving  no news since the last screen"
                                  : arena_format(arena, "  Moving  %s/s to GPU, %s/s to host",
                                                 BYTES(scaled(to_gpu, NS_PER_S, span)),
                                                 BYTES(scaled(to_host, NS_PER_S, span))));
}

void live_draw(const struct view *given, const struct live_totals *now,
               struct live_history *history, size_t rows)
{
    uint64_t span = since(history->time, now->time);
    struct view view = *given;
    struct arena arena = {0};

    text_style(&view, BOLD);
    draw_line(&view,
              arena_format(&arena, "cuprof watch  %s  %s after %s%s%s", now->program,
                           now->processes > 1 ? arena_format(&arena, "%s of %zu running",
                                                             COUNT(now->running), now->processes)
                                              : now->ending,
                           TIME(now->time), now->lost ? "  RECORDS LOST" : "",
                           now->is_simulated ? "  SIMULATED" : ""));
    text_style(&view, PLAIN);
    draw_line(&view, arena_format(&arena, "  Live    %s device, %s managed, %s pinned",
                                  BYTES(now->live[MEMORY_DEVICE]), BYTES(now->live[MEMORY_MANAGED]),
                                  BYTES(now->live[MEMORY_PINNED])));
    draw_rates(&view, &arena, now, history, span);
    draw_line(&view, arena_format(&arena, "  Pool    %s hits, %s misses, %s idle", COUNT(now->hits),
                                  COUNT(now->misses), BYTES(now->idle)));
    *history =
        (struct live_history){history->arena, history->kernels, now->time,
                              now->launches,  now->busy_ns,     {now->moved[0], now->moved[1]}};
    rows = since(live_stall_draw(&view, &arena, &now->job), rows);
    view.shows_all = true;
    view.top = since(FIXED_ROWS, rows) / 2;
    draw_sites(&view, &arena, now);
    draw_kernels(&view, &arena, now, history, span);
    arena_free(&arena);
}

void live_forget(struct live_history *history)
{
    arena_free(&history->arena);
}
