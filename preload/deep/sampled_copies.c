#include "preload/deep/sampled_copies.h"

#include "collector/recording/hash.h"
#include "collector/recording/recorder.h"
#include "common/util/heat.h"
#include "common/util/peek.h"

enum {
    SMALLEST = 64 << 10,
    ROUTES = 256,
    DOWNLOADS = 4,
    SPOTS = 128,
    SPOT_WORDS = 16,
    MOST_TRIES = 4
};
enum { BUDGET_DIVISOR = 100, FIRST_CHECKED = 3, HASHED_BYTES_PER_NS = 5 };

/* A route is looked at once its bytes, at a pageable copy's speed, fill a thousandth of the run. */
enum { PAGEABLE_BYTES_PER_NS = 10, HEAVY_DIVISOR = 1000 };

/* The copies of one size that one stack makes to or from one place on the GPU. */
static struct copy_route {
    uint64_t key, copies, next_check, checked_until;
    bool has_hash; /* of the last upload */
    uint64_t hash;
} routes[ROUTES];

static struct recent_download {
    uint64_t bytes; /* 0 if the place is free */
    uint64_t host_address;
    bool has_arrived;
    uint32_t stack, tries, last_upload;
    uint64_t words[SPOTS * SPOT_WORDS];
} downloads[DOWNLOADS];

/* A thread that finds another at work here goes on without looking. */
static atomic_flag is_busy = ATOMIC_FLAG_INIT;
static atomic_bool any_is_due;

/* CPU time, so that a thread which lost its processor in a check still has the budget for more. */
static uint64_t hashing_ns, spotting_ns;

static size_t next_download;

static struct copy_route *count_copy(uint32_t stack, uint64_t device_address, uint64_t bytes)
{
    const uint64_t parts[] = {stack, device_address, bytes};
    uint64_t key = hash_bytes(parts, sizeof parts, 0);
    struct copy_route *route = &routes[key % ROUTES];

    if (route->key != key)
        *route = (struct copy_route){key, .next_check = FIRST_CHECKED};
    route->copies++;
    return route;
}

/* Checks of one route grow rarer, so that they spread over the run. */
static bool is_due(struct copy_route *route, uint64_t bytes, uint64_t total_cost_ns)
{
    uint64_t now = recorder_now();

    if (route->copies < route->next_check || total_cost_ns > now / BUDGET_DIVISOR ||
        route->copies * bytes / PAGEABLE_BYTES_PER_NS < now / HEAVY_DIVISOR)
        return false;
    route->next_check = route->copies + route->copies / 2 + 2;
    return true;
}

static void write_check(struct record_copy_check check)
{
    check.time = recorder_now();
    recorder_write(&(struct record){RECORD_COPY_CHECK, .copy_check = check});
}

/* One changed byte makes an upload necessary, so all are hashed. */
static uint64_t hash_upload(const void *source, uint64_t bytes)
{
    uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID), hash = hash_bytes(source, bytes, 0);

    hashing_ns += clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
    return hash;
}

static void check_repeat(struct copy_route *route, const void *source, uint64_t bytes,
                         uint32_t stack)
{
    if (route->has_hash) {
        uint64_t stands_for = (route->copies - route->checked_until) * bytes;

        write_check((struct record_copy_check){
            .kind = CHECK_REPEAT,
            .bytes = stands_for,
            .stack = stack,
            .changed_bytes = hash_upload(source, bytes) == route->hash ? 0 : stands_for});
        route->checked_until = route->copies;
        route->has_hash = false;
    } else if (is_due(route, bytes, spotting_ns + hashing_ns + 2 * bytes / HASHED_BYTES_PER_NS)) {
        route->hash = hash_upload(source, bytes);
        route->has_hash = true;
    }
}

/* Evenly spread pieces, each at its own offset so that rows of an array do not line up with them.
 */
static bool read_spots(uint64_t words[SPOTS * SPOT_WORDS], uint64_t address, uint64_t bytes)
{
    static struct iovec places[SPOTS];
    const size_t size = SPOT_WORDS * sizeof *words, stride = bytes / SPOTS / size;
    uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);

    for (size_t i = 0; i < SPOTS; i++)
        places[i] = (struct iovec){
            (void *)(address + (i * stride + i * 2654435761U % stride) * size), size};

    bool is_whole = peek_places(words, places, SPOTS);

    spotting_ns += clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
    return is_whole;
}

static void settle(struct recent_download *download, uint64_t changed_bytes)
{
    if (download->bytes && download->tries)
        write_check((struct record_copy_check){.kind = CHECK_RETURN,
                                               .bytes = download->bytes,
                                               .changed_bytes = changed_bytes,
                                               .stack = download->last_upload,
                                               .earlier_stack = download->stack});
    download->bytes = 0;
}

COLD static void take_spots(struct recent_download *download)
{
    download->has_arrived = true;
    if (!read_spots(download->words, download->host_address, download->bytes))
        download->bytes = 0;
}

COLD static void on_download(uint64_t target, uint64_t bytes, uint32_t stack, bool is_pending)
{
    for (struct recent_download *earlier = downloads; earlier < downloads + DOWNLOADS; earlier++)
        if (earlier->stack == stack && earlier->tries)
            settle(earlier, earlier->bytes);

    /*
     * A framework puts each step's result somewhere new, so the address is no part of the route.
     * Spots cost little beside a hash, which must not crowd them out.
     */
    if (!is_due(count_copy(stack, 0, bytes), bytes, spotting_ns))
        return;

    struct recent_download *download = &downloads[next_download++ % DOWNLOADS];

    settle(download, download->bytes);
    download->bytes = bytes;
    download->host_address = target;
    download->stack = stack;
    download->tries = 0;
    download->has_arrived = false;
    if (is_pending)
        any_is_due = true;
    else
        take_spots(download);
}

/* Words that are zero on both sides say nothing: two sparse arrays would look alike. */
static void check_return(struct recent_download *download, uint64_t source, uint32_t stack)
{
    static uint64_t words[SPOTS * SPOT_WORDS];
    uint64_t telling = 0, changed = 0;

    if (!read_spots(words, source, download->bytes))
        return;
    for (size_t i = 0; i < SPOTS * SPOT_WORDS; i++) {
        telling += (words[i] | download->words[i]) != 0;
        changed += words[i] != download->words[i];
    }
    download->last_upload = stack;
    download->tries++;
    if (telling && changed <= telling / 2)
        settle(download, download->bytes * changed / telling);
    else if (download->tries == MOST_TRIES)
        settle(download, download->bytes);
}

COLD static void on_upload(uint64_t target, uint64_t source, uint64_t bytes, uint32_t stack)
{
    for (struct recent_download *download = downloads; download < downloads + DOWNLOADS; download++)
        if (download->bytes == bytes && download->has_arrived)
            check_return(download, source, stack);
    if (!process.settings.deep)
        check_repeat(count_copy(stack, target, bytes), (const void *)source, bytes, stack);
}

void sampled_after_copy(struct copy_end *target, struct copy_end *source, uint64_t bytes,
                        uint32_t stack, bool is_async)
{
    if (bytes < SMALLEST)
        return;

    enum memory_place to = place_of_end(target), from = place_of_end(source);
    bool is_upload = to == ON_DEVICE && from <= PINNED,
         is_download = from == ON_DEVICE && to <= PINNED;

    if (!(is_upload || is_download) || atomic_flag_test_and_set(&is_busy))
        return;
    if (is_upload)
        on_upload(target->address, source->address, bytes, stack);
    else
        on_download(target->address, bytes, stack, is_async && to == PINNED);
    atomic_flag_clear(&is_busy);
}

void sampled_after_wait(void)
{
    if (!atomic_load_explicit(&any_is_due, memory_order_relaxed) ||
        atomic_flag_test_and_set(&is_busy))
        return;
    any_is_due = false;
    for (struct recent_download *download = downloads; download < downloads + DOWNLOADS; download++)
        if (download->bytes && !download->has_arrived)
            take_spots(download);
    atomic_flag_clear(&is_busy);
}
