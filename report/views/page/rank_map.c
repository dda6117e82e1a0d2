#include "report/views/page/rank_map.h"

enum { MOST_SINGLED_OUT = 6, TOP_LETTER = 'z' - 'a' };

const char *rank_map_reason(const struct job *job, const struct rank *rank)
{
    return rank == job->awaited ? "the others wait for it"
           : rank->has_failed   ? "failed"
           : rank->is_slow      ? "much kernel time"
           : rank->is_large     ? "much memory"
                                : NULL;
}

/* A letter for each part of the loop, from a for idle to z for busy, and a dot for not known. */
static void write_strip(struct json *json, const struct rank *rank)
{
    char letters[RANK_LOOP_PARTS + 1] = {0};

    for (size_t i = 0; i < RANK_LOOP_PARTS; i++)
        letters[i] = (char)(rank->busy_percent[i] < 0
                                ? '.'
                                : 'a' + (rank->busy_percent[i] * TOP_LETTER + 50) / 100);
    json_text(json, NULL, letters);
}

static void write_rank(struct page *page, struct json *json, const struct rank *rank,
                       const char *reason)
{
    uint64_t loop_ns = since(rank->loop_from_unix_ns, rank->loop_to_unix_ns);
    double busy = rank->steps.count ? rank->steps.gpu_busy_share : ratio(rank->busy_ns, loop_ns);

    json_open(json, NULL, '[');
    json_text(json, NULL, rank->name);
    json_number(json, NULL, loop_ns);
    write_strip(json, rank);
    json_maybe(json, NULL, rank->saw_gpu, smaller((uint64_t)(10000 * busy), 10000));
    json_number(json, NULL, rank->recurring.exchange_ns);
    json_number(json, NULL, page_word(page, reason));
    json_close(json, ']');
}

void rank_map_write(struct page *page, struct json *json, const struct job *job)
{
    size_t count = job->workers.count, stride = count / page->limits.mapped_ranks + 1, singled = 0;

    if (count < 2 || !job->has_gpu_times)
        return;
    json_open(json, "rankMap", '{');
    json_number(json, "stride", stride);
    json_open(json, "ranks", '[');
    for (size_t i = 0; i < count; i++) {
        const struct rank *rank = job->workers.at[i];
        const char *reason =
            singled < MOST_SINGLED_OUT || rank == job->awaited ? rank_map_reason(job, rank) : NULL;

        singled += reason != NULL;
        if (reason || i % stride == 0)
            write_rank(page, json, rank, reason);
    }
    json_close(json, ']');
    json_close(json, '}');
}
