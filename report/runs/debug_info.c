#include "report/runs/debug_info.h"

/* Stubs, the static runtime and assembly have no lines, even in a module that has them. */
static bool has_lines(const struct replay *replay, const char *module)
{
    VEC_EACH(line, replay->lines.list)
        FRAMES_EACH(frame, (*line)->stack->frames)
            if (frame->file && frame->module == module)
                return true;
    return false;
}

/* A few samples can fall in any library on the machine, which the user would not build again. */
static bool matters(const struct model *model, const struct line *line)
{
    enum { LEAST_PERCENT = 5 };

    VEC_EACH(site, model->replay->allocations.sites)
        if ((*site)->line == line)
            return true;
    VEC_EACH(kernel, model->replay->kernels.list)
        if ((*kernel)->line == line)
            return true;
    return SIDE_READ(model->calls.callers.by_line, line->index)->stacks.count ||
           *SIDE_READ(model->account.by_line, line->index) >
               scaled(replay_wall_ns(model->replay), LEAST_PERCENT, 100);
}

bool debug_info_is_missed(const struct model *model)
{
    VEC_EACH(line, model->replay->lines.list) {
        const struct frame *frame = (*line)->location.frame;

        if (frame && frame_is_users(frame) && !frame->file && !frame->is_script &&
            !has_lines(model->replay, frame->module) && matters(model, *line))
            return true;
    }
    return false;
}
