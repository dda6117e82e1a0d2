/* What the pool did: for each kind of memory, and in all. */
#include "report/tables/table.h"

void table_pool(struct table *table, const struct model *model)
{
    bool has_copies = replay_measured(model->replay, MEASURED_CALLS);
    uint64_t reallocations = 0, reallocated = 0;

    TABLE_COLUMNS(table, {"memory", "Pool"}, {"hits", "hits", AS_COUNT},
                  {"misses", "misses", AS_COUNT}, {"evictions", "evicted", AS_COUNT},
                  {"retries", "retries", AS_COUNT}, {"idle_bytes", "idle", AS_BYTES},
                  {"peak_idle_bytes", "peak idle", AS_BYTES},
                  {"rounding_bytes", "rounding", AS_BYTES}, {"unaligned", "unaligned", AS_COUNT},
                  {"reallocations", NULL, AS_COUNT}, {"reallocated_bytes", NULL, AS_BYTES},
                  {"estimated_saved_ns", "saved", AS_TIME});
    table->is_incomplete = replay_lacks(model->replay, LOSS_MEMORY);
    for (int kind = 0; kind < MEMORY_KINDS; kind++) {
        const struct pool_totals *pool = &model->allocator.pool[kind];
        const struct regrowths *grown = &model->regrowth.by_kind[kind];

        TABLE_ROW(table, 0, text(memory_names[kind]), number(pool->hits), number(pool->misses),
                  number(pool->events[POOL_EVICTED] + pool->events[POOL_EXPIRED] +
                         pool->events[POOL_TRIMMED] + pool->events[POOL_DROPPED]),
                  number(pool->events[POOL_RETRIED]), number(pool->idle_bytes),
                  number(pool->peak_idle_bytes), number(pool->rounding_bytes),
                  number(pool->unaligned), maybe(has_copies, grown->count),
                  maybe(has_copies, grown->bytes),
                  number(allocator_saved_ns(&model->allocator, (enum memory_kind)kind)))
            ->is_dull = !pool->hits && !pool->misses;
        reallocations += grown->count;
        reallocated += grown->bytes;
    }
    table->footnote = arena_format(
        table->arena, "Time saved is estimated from the driver's own calls in this run.%s",
        reallocations
            ? arena_format(table->arena, " %s reallocation%s copied %s.", COUNT(reallocations),
                           PLURAL(reallocations), BYTES(reallocated))
            : "");
}

void table_pool_totals(struct table *table, const struct model *model)
{
    struct pool_summary pool = allocator_pool_summary(&model->allocator);

    table_put(table, "enabled", AS_FLAG, flag(model->replay->header.identity.pooled));
    table_put(table, "hits", AS_COUNT, number(pool.hits));
    table_put(table, "misses", AS_COUNT, number(pool.misses));
    table_put(table, "estimated_saved_ns", AS_TIME, number(pool.saved_ns));
    table_put(table, "least_saved_ns", AS_TIME, number(pool.least_saved_ns));
    table_put(table, "most_saved_ns", AS_TIME, number(pool.most_saved_ns));
    table_put(table, "doubtful_saved_ns", AS_TIME, number(pool.doubtful_ns));
    table->is_incomplete = replay_lacks(model->replay, LOSS_MEMORY);
}
