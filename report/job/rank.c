#include "report/job/rank.h"

#include "report/rules/needs.h"
#include "report/symbols/kernel_owners.h"

static struct rank figures_of(const struct model *model)
{
    struct replay *replay = model->replay;
    const struct trace_identity *identity = &replay->header.identity;

    return (struct rank){
        .name = replay_process_name(replay),
        .host = identity->host,
        .ending = replay_ending(replay),
        .number = identity->rank,
        .pid = identity->pid,
        .job_size = identity->ranks,
        .is_active = model->memory.sites.count || replay->timelines.any.busy_until ||
                     replay->header.progress.launches,
        .is_running = replay->state == STATE_RUNNING,
        .has_failed = replay->state == STATE_ENDED_EARLY || replay->header.progress.ending_code,
        .unmet_needs = needs_unmet(model),
        .started_unix_ns = identity->started_unix_ns,
        .ended_unix_ns = identity->started_unix_ns + replay->end_ns,
        .wall_ns = replay_wall_ns(replay),
        .recurring.steps = model->step_account.ns ? model->steps.count + model->steps.warm_up : 0,
        .active_ns = model_active_ns(model),
        .unrecorded_end_ns = replay_unrecorded_end_ns(replay),
        .busy_ns = replay->timelines.any.busy_ns,
        .kernel_ns = model->kernels.ns,
        .waiting_ns = model->waits.ns,
        .peak_bytes = model->memory.totals[MEMORY_DEVICE].peak_bytes,
        .exchange_ns = model->account.by_activity[DOING_MPI],
    };
}

static void keep_longer(struct rank_place *longest, struct rank_place place)
{
    if (place.ns > longest->ns)
        *longest = place;
}

static void add_host_time(struct rank *rank, const struct account *account)
{
    VEC_EACH(each, account->entries) {
        const struct entry *entry = *each;

        switch (entry->activity) {
        case DOING_MPI:
            rank->recurring.exchange_ns += entry->recurring_ns;
            break;
        case DOING_HOST_CODE:
        case DOING_UNSAMPLED:
        case DOING_FILE_IO:
        case DOING_COMPILING:
        case DOING_SLEEP:
        case DOING_LOCK_WAIT:
        case DOING_PEER_WAIT:
            rank->recurring.host_ns += entry->recurring_ns;
            keep_longer(&rank->recurring.host_work,
                        (struct rank_place){entry->label, entry->stack, entry->recurring_ns});
            break;
        default:
            break;
        }
    }
}

static void add_kernels(struct arena *arena, struct rank_summary *summary,
                        const struct model *model)
{
    struct rank *rank = &summary->rank;

    VEC_EACH(each, model->replay->kernels.list) {
        const struct kernel *kernel = *each;
        const struct kernel_time *timed = kernel_times_of(&model->kernels, kernel);

        if (!timed->launches)
            continue;
        VEC_PUSH(arena, summary->kernels,
                 (struct rank_kernel){kernel->symbol, kernel->name, kernel->short_name,
                                      timed->main_stack, timed->launches, timed->ns});
        if (kernel_owners_communicates(kernel->name)) {
            rank->exchange_ns += timed->ns;
            /* One launch waits for the others to finish setting up. */
            rank->recurring.exchange_ns += since(timed->longest, timed->ns);
        } else {
            keep_longer(&rank->longest_kernel,
                        (struct rank_place){kernel->short_name, timed->main_stack, timed->ns});
        }
    }
}

static void add_sites(struct arena *arena, struct rank_summary *summary, const struct model *model)
{
    VEC_EACH(each, model->memory.sites) {
        const struct site_memory *used = *each;
        const struct frame *frame = used->site->line->location.frame;

        if (used->allocations)
            VEC_PUSH(arena, summary->sites,
                     (struct rank_site){used->site->label, frame && frame->file ? frame->file : "",
                                        used->site->memory, used->stack, used->allocations,
                                        used->bytes, used->leaked_bytes, used->peak_bytes});
    }
}

struct rank_summary rank_summarize(struct arena *arena, const struct model *model,
                                   const struct verdict *verdict)
{
    struct rank_summary summary = {figures_of(model)};
    struct catalog *catalog = &model->replay->catalog;

    add_host_time(&summary.rank, &model->account);
    add_kernels(arena, &summary, model);
    add_sites(arena, &summary, model);
    VEC_EACH(device, catalog->devices)
        if (model_uses_device(model, device->ordinal))
            VEC_PUSH(arena, summary.gpus,
                     (struct rank_gpu){(unsigned)device->ordinal,
                                       catalog_string_or(catalog, device->uuid, "")});
    VEC_EACH(finding, verdict->findings)
        VEC_PUSH(arena, summary.findings, finding);
    VEC_EACH(note, verdict->notes)
        VEC_PUSH(arena, summary.notes, *note);
    return summary;
}
