#include "report/rules/needs.h"

#define NOT_RECORDED "did not record what that rule needs"
#define PARTIAL "left a partial trace, or lost records"

static bool has_option(const struct replay *replay, enum trace_option option)
{
    return replay->header.identity.options & option;
}

static bool has_note(const struct replay *replay, enum note_kind kind)
{
    VEC_EACH(note, replay->recorded_notes)
        if (note->kind == kind)
            return true;
    return false;
}

static bool has_managed_memory(const struct model *model)
{
    VEC_EACH(used, model->memory.sites)
        if ((*used)->site->memory == MEMORY_MANAGED)
            return true;
    return false;
}

static bool has_unknown_gpu(const struct replay *replay)
{
    VEC_EACH(device, replay->timelines.used)
        if (peaks_of_gpu(&replay->catalog, *device).memory_bytes <= 0)
            return true;
    return false;
}

static const char *unless(bool is_met, const char *why)
{
    return is_met ? NULL : why;
}

static const char *why_unmet(const struct replay *replay, enum need need)
{
    switch (need) {
    case NEED_DEEP:
        return unless(has_option(replay, TRACE_DEEP), "was not run with --deep");
    case NEED_COPY_CONTENTS:
        return unless(has_option(replay, TRACE_DEEP) || replay_measured(replay, MEASURED_ALL_CALLS),
                      "was not run with --deep");
    case NEED_HOST_SAMPLES:
        return unless(replay_measured(replay, MEASURED_HOST), "has no samples of host threads");
    case NEED_STREAMS:
        return unless(!replay->has_merged_streams, "used too many streams to tell them apart");
    case NEED_CALLS:
        return unless(replay_measured(replay, MEASURED_CALLS), NOT_RECORDED);
    case NEED_ALL_CALLS:
        return unless(replay_measured(replay, MEASURED_ALL_CALLS), NOT_RECORDED);
    case NEED_FORMAT_3:
        return unless(replay->header.identity.version >= 3, NOT_RECORDED);
    case NEED_SAMPLED_CODE:
        return unless(replay_measured(replay, MEASURED_SAMPLES) &&
                          replay->header.identity.version >= 3,
                      NOT_RECORDED);
    case NEED_UVM:
        return unless(replay_measured(replay, MEASURED_UVM), NOT_RECORDED);
    case NEED_GPU:
        return unless(replay_saw_gpu(replay), NOT_RECORDED);
    case NEED_COMPILING:
        return unless(replay_measured(replay, MEASURED_GPU) &&
                          (!replay_measured(replay, MEASURED_BY_EVENTS) || replay->has_left_cupti),
                      NOT_RECORDED);
    case NEED_ALL_GPU_WORK:
        if (replay_has_late_time(replay))
            return "has records that came too late for --keep";
        return unless(!replay_lacks(replay, LOSS_GPU) || replay_lacks_only_latest_work(replay),
                      "has GPU work that left no record");
    case NEED_ALL_FREES:
        if (replay_lacks(replay, LOSS_MEMORY))
            return PARTIAL;
        return unless(!replay->gpu_fault, "had a GPU fault, after which no free succeeds");
    case NEED_GOOD_END:
        if (!replay_is_complete(replay))
            return PARTIAL;
        return unless(!replay->header.progress.ending_code, "failed before it had done its work");
    case NEED_PRODUCTS:
        if (!replay_measured(replay, MEASURED_PRODUCTS))
            return NOT_RECORDED;
        return unless(!has_unknown_gpu(replay), "ran on a GPU whose peaks are not known");
    case NEED_EXCHANGES:
        return unless(replay_measured(replay, MEASURED_EXCHANGES), NOT_RECORDED);
    case NEED_ALL_PRODUCTS:
        return unless(!has_note(replay, NOTE_PRODUCTS_MISSING), "has unseen products in graphs");
    default:
        return NULL;
    }
}

static const char *why_no_uvm(const struct model *model)
{
    const struct replay *replay = model->replay;

    if (!has_managed_memory(model))
        return "no managed memory";
    if (replay->header.identity.level < 1)
        return "needs level 1";
    if (has_note(replay, NOTE_NO_UVM))
        return "this system has no counters of unified memory";
    return has_option(replay, TRACE_LIGHT) ? "not with --light" : NULL;
}

/* Of a need that is unmet. */
static const char *why_not_offered(const struct model *model, enum need need)
{
    enum {
        SINCE_FORMAT_2 = NEED_COPY_CONTENTS | NEED_HOST_SAMPLES | NEED_ALL_CALLS,
        FROM_LEVEL_2 = SINCE_FORMAT_2 | NEED_CALLS | NEED_GPU | NEED_COMPILING | NEED_PRODUCTS |
                       NEED_EXCHANGES,
    };
    const struct replay *replay = model->replay;

    if (need == NEED_DEEP)
        return "needs --deep";
    if (need == NEED_UVM)
        return why_no_uvm(model);
    if (need == NEED_SAMPLED_CODE)
        return replay->header.identity.level < 3     ? "needs level 3"
               : replay->header.identity.version < 3 ? "not in this trace's format"
                                                     : NULL;
    if ((need & FROM_LEVEL_2) && replay->header.identity.level < 2)
        return "needs level 2";
    if (need == NEED_FORMAT_3 || ((need & SINCE_FORMAT_2) && replay->header.identity.version < 2))
        return "not in this trace's format";
    if (need == NEED_PRODUCTS)
        return replay_measured(replay, MEASURED_PRODUCTS) ? "this GPU's peaks are not known"
                                                          : "not in this trace's format";
    if (need == NEED_EXCHANGES)
        return "not in this trace's format";
    if (need == NEED_ALL_PRODUCTS)
        return "not inside these graphs";
    if (need == NEED_HOST_SAMPLES && has_option(replay, TRACE_NO_HOST))
        return "not with --no-host";
    if (need == NEED_COMPILING && replay_measured(replay, MEASURED_BY_EVENTS))
        return "not with --light";
    return NULL;
}

unsigned needs_unmet(const struct model *model)
{
    unsigned unmet = 0;

    for (unsigned need = 1; need; need <<= 1)
        unmet |= why_unmet(model->replay, (enum need)need) ? need : 0;
    return unmet;
}

static enum need first_of(unsigned needs)
{
    return (enum need)(needs & -needs);
}

const char *needs_why_unmet(const struct model *model, unsigned needs)
{
    return why_unmet(model->replay, first_of(needs & needs_unmet(model)));
}

const char *needs_why_partial(const struct model *model)
{
    if (model->replay->is_cut_moved || model->uncarried.count)
        return "has only its latest events for that, because of --keep";
    return unless(replay_is_complete(model->replay) && !replay_lost_records(model->replay),
                  PARTIAL);
}

const char *needs_why_not_offered(const struct model *model, unsigned needs)
{
    const char *why = NULL;

    for (needs &= needs_unmet(model); needs && !why; needs &= needs - 1)
        why = why_not_offered(model, first_of(needs));
    return why;
}
