/* What a reader of many ranks must be told first. */
#include "report/runs/job.h"

enum { LISTED = 8, SMALLEST_EXCESS_BYTES = 16 << 20 };

#define SMALLEST_EXCESS_NS (5 * NS_PER_MS)
#define SAY(...) arena_format(&job->arena, __VA_ARGS__)
#define REMARK(...) VEC_PUSH(&job->arena, job->remarks, SAY(__VA_ARGS__))

struct listing {
    const char *text, *subject;
    size_t count;
};

static void list_add(struct job *job, struct listing *listing, const char *item)
{
    if (listing->count++ < LISTED)
        listing->text = listing->text ? SAY("%s, %s", listing->text, item) : item;
}

static const char *list_text(struct job *job, const struct listing *listing)
{
    return listing->count > LISTED
               ? SAY("%s and %s more", listing->text, COUNT(listing->count - LISTED))
               : listing->text;
}

static bool stands_out(uint64_t value, const struct spread *spread, uint64_t smallest_excess)
{
    return since(spread->median, value) > larger(spread->median / 2, smallest_excess);
}

static void find_outliers(struct job *job)
{
    uint64_t least_ns = larger(SMALLEST_EXCESS_NS, job->wall.median / 100);

    VEC_EACH(each, job->active) {
        struct profile *profile = *each;
        uint64_t time = profile->model.kernels.ns,
                 peak = profile->model.memory.totals[MEMORY_DEVICE].peak_bytes;
        bool is_slow = job->has_gpu_times && stands_out(time, &job->kernel_time, least_ns);
        bool is_large = stands_out(peak, &job->peak, SMALLEST_EXCESS_BYTES);
        bool is_worst = profile == job->kernel_time.worst || profile == job->peak.worst;

        if (!is_slow && !is_large)
            continue;
        VEC_PUSH(&job->arena, job->outliers, profile);
        if (is_worst || job->outliers.count <= LISTED / 2)
            REMARK("Outlier: %s has %s%s%s.", replay_process_name(profile->replay),
                   is_slow
                       ? SAY("%s of kernels (median %s)", TIME(time), TIME(job->kernel_time.median))
                       : "",
                   is_slow && is_large ? " and " : "",
                   is_large ? SAY("a peak of %s (median %s)", BYTES(peak), BYTES(job->peak.median))
                            : "");
    }
    if (job->outliers.count > job->remarks.count)
        REMARK("There are %s outliers in all.", COUNT(job->outliers.count));
}

static void find_missing_and_dead(struct job *job)
{
    bool *is_present = arena_alloc(&job->arena, job->ranks + 1);
    struct listing missing = {0}, dead = {0}, running = {0};

    VEC_EACH(each, job->run->profiles) {
        struct profile *profile = *each;
        uint32_t rank = (uint32_t)profile->replay->header.identity.rank;

        if (rank < job->ranks)
            is_present[rank] = true;
        if (profile->replay->state == STATE_RUNNING)
            list_add(job, &running, replay_process_name(profile->replay));
        else if (profile->replay->state == STATE_ENDED_EARLY ||
                 profile->replay->header.progress.ending_code)
            list_add(job, &dead,
                     SAY("%s (%s)", replay_process_name(profile->replay),
                         replay_ending(profile->replay)));
    }
    for (uint32_t rank = 0; rank < job->ranks; rank++) {
        if (!is_present[rank]) {
            VEC_PUSH(&job->arena, job->missing, rank);
            list_add(job, &missing, SAY("%u", rank));
        }
    }
    if (dead.count)
        REMARK("Died or failed: %s.", list_text(job, &dead));
    if (running.count)
        REMARK("Still running: %s.", list_text(job, &running));
    if (missing.count)
        REMARK("Missing: rank%s %s left no trace here (no CUDA call, or another file system).",
               PLURAL(missing.count), list_text(job, &missing));
}

struct sharers {
    struct listing listing;
    uint64_t latest_end;
    bool overlap;
};

static void find_shared(struct job *job)
{
    VEC(struct sharers *) gpus = {0};
    struct map by_uuid = {0};
    size_t shared = 0;

    VEC_EACH(each, job->active) {
        struct profile *profile = *each;
        const struct trace_identity *identity = &profile->replay->header.identity;

        VEC_EACH(device, profile->replay->catalog.devices) {
            if (!model_uses_device(&profile->model, device->ordinal))
                continue;

            void **slot =
                map_text_slot(&by_uuid, &job->arena,
                              SAY("%s %s", identity->host,
                                  catalog_string_or(&profile->replay->catalog, device->uuid, "")));

            if (!*slot) {
                *slot = ARENA_NEW(&job->arena, struct sharers);
                VEC_PUSH(&job->arena, gpus, *slot);
            }

            struct sharers *gpu = *slot;

            gpu->listing.subject = SAY("GPU %u on %s", (unsigned)device->ordinal, identity->host);
            gpu->overlap |= gpu->listing.count &&
                            (identity->rank >= 0 || identity->started_unix_ns < gpu->latest_end);
            gpu->latest_end =
                larger(gpu->latest_end, identity->started_unix_ns + profile->replay->end_ns);
            list_add(job, &gpu->listing, replay_process_name(profile->replay));
        }
    }
    VEC_EACH(gpu, gpus)
        if ((*gpu)->overlap && shared++ < LISTED / 2)
            REMARK("Shared GPU: %s is used by %s.", (*gpu)->listing.subject,
                   list_text(job, &(*gpu)->listing));
    if (shared > LISTED / 2)
        REMARK("%s GPUs are shared in all.", COUNT(shared));
    if (shared && job->has_gpu_times)
        REMARK("On a shared GPU, a kernel's time includes the turns of the other processes.");
}

static void merge_notes(struct job *job)
{
    VEC(struct listing *) notes = {0};
    struct map by_text = {0};

    VEC_EACH(profile, job->run->profiles) {
        VEC_EACH(note, (*profile)->verdict.notes) {
            void **slot = map_text_slot(&by_text, &job->arena, *note);

            if (!*slot) {
                struct listing *listing = *slot = ARENA_NEW(&job->arena, struct listing);

                listing->subject = *note;
                VEC_PUSH(&job->arena, notes, listing);
            }
            list_add(job, *slot, replay_process_name((*profile)->replay));
        }
    }
    VEC_EACH(note, notes)
        VEC_PUSH(&job->arena, job->notes,
                 (*note)->count == job->run->profiles.count
                     ? (*note)->subject
                     : SAY("%s: %s", list_text(job, *note), (*note)->subject));
}

/* An NCCL kernel runs until the last rank has joined it. */
static uint64_t waiting_for_ranks(const struct profile *profile)
{
    uint64_t ns = profile->model.account.by_activity[DOING_MPI];

    VEC_EACH(kernel, profile->replay->kernels.list)
        if (strncmp((*kernel)->name, "nccl", strlen("nccl")) == 0)
            ns += kernel_times_of(&profile->model.kernels, *kernel)->ns;
    return ns;
}

/* The exchange itself costs every rank alike, so the one that waits least is the one that is late.
 */
static void find_awaited(struct job *job)
{
    struct profile *least = NULL;
    uint64_t total = 0, shortest = UINT64_MAX;

    VEC_EACH(profile, job->active) {
        uint64_t ns = waiting_for_ranks(*profile);

        total += ns;
        if (ns < shortest) {
            shortest = ns;
            least = *profile;
        }
    }
    job->typical = job->busy.worst;
    if (!least || job->active.count < 2 || !job->has_gpu_times)
        return;

    uint64_t others = (total - shortest) / (job->active.count - 1);

    if (others - shortest < larger(model_active_ns(&least->model) / 10, SMALLEST_EXCESS_NS) ||
        others < 2 * shortest)
        return;
    job->typical = job->awaited = least;
    REMARK("The others wait for %s: they spend %s in MPI or NCCL on average, and it spends %s.",
           replay_process_name(least->replay), TIME(others), TIME(shortest));
}

void job_write_remarks(struct job *job)
{
    find_outliers(job);
    find_awaited(job);
    find_missing_and_dead(job);
    find_shared(job);
    merge_notes(job);
}
