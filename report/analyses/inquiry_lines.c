/* The source line to which each of a kernel's instructions belongs. */
#include "report/analyses/inquiry.h"

#include <stdlib.h>

static struct frames frames_of(struct inquiry *inquiry, uint32_t index)
{
    return inlined_frames_at(inquiry->inlined, &inquiry->replay->lines.resolver,
                             inquiry->result->function->record->line_table,
                             (uint64_t)index * SASS_SIZE);
}

static const struct frame *line_frame(const struct frames *frames)
{
    const struct frame *own = frames->count ? frames_at(frames, 0) : NULL;
    const struct frame *caller = inlined_caller(frames);

    return own && own->owner != OWNER_USER && caller ? caller : own;
}

static struct blamed_line *line_at(struct inquiry *inquiry, uint32_t index)
{
    struct frames frames = frames_of(inquiry, index);
    const struct frame *frame = line_frame(&frames);
    const uint64_t key[] = {frame ? (uintptr_t)frame->file : 0, frame ? frame->line : index};
    void **slot = map_slot(&inquiry->lines, inquiry->scratch, key, sizeof key);

    if (!*slot) {
        struct blamed_line *line = *slot = ARENA_NEW(&inquiry->replay->arena, struct blamed_line);

        *line = (struct blamed_line){frame, frames, index};
        VEC_PUSH(&inquiry->replay->arena, inquiry->result->lines, line);
    }
    return *slot;
}

/* NULL unless a routine starts here. */
static const uint32_t *busiest_call(const struct inquiry *inquiry, uint32_t index)
{
    const struct blamed_instruction *blamed = inquiry->result->instructions;
    const uint32_t *busiest = NULL;

    VEC_EACH(jump, inquiry->search.jumps_to[index])
        if (inquiry->code[*jump].kind == SASS_CALL &&
            (!busiest || blamed[*jump].rate > blamed[*busiest].rate))
            busiest = jump;
    return busiest;
}

/*
 * The compiler's own routines, as for pow or a division, lie after the kernel and seem to continue
 * its last line. They belong to the line that calls them.
 */
void inquiry_find_lines(struct inquiry *inquiry)
{
    struct blamed_instruction *blamed = inquiry->result->instructions;
    struct blamed_line *calling = NULL;

    for (uint32_t i = 0; i < inquiry->count; i++) {
        const uint32_t *call = i ? busiest_call(inquiry, i) : NULL;

        if (call) {
            struct blamed_line *own = line_at(inquiry, i);

            calling = !own->frame || own == line_at(inquiry, i - 1)
                          ? blamed[*call].line ? blamed[*call].line : line_at(inquiry, *call)
                          : NULL;
        }
        blamed[i].line = calling ? calling : line_at(inquiry, i);
    }
}

static int by_share(const void *left, const void *right)
{
    const struct blamed_line *a = *(struct blamed_line *const *)left;
    const struct blamed_line *b = *(struct blamed_line *const *)right;

    return a->share != b->share ? (a->share < b->share) - (a->share > b->share)
                                : descending(b->hottest, a->hottest);
}

/* A line's hottest instruction may lie in a routine, whose frames are not the line's. */
static void take_hottest_frames(struct inquiry *inquiry, struct blamed_line *line)
{
    struct frames frames = frames_of(inquiry, line->hottest);
    const struct frame *frame = line_frame(&frames);

    if (frame && line->frame && frame->file == line->frame->file &&
        frame->line == line->frame->line)
        line->frames = frames;
}

void inquiry_sum_lines(struct inquiry *inquiry)
{
    struct kernel_blame *result = inquiry->result;
    size_t kept = 0;

    for (uint32_t i = 0; i < inquiry->count; i++) {
        const struct blamed_instruction *blamed = &result->instructions[i];
        const struct walked_instruction *walked = &result->walks.instructions[i];
        struct blamed_line *line = blamed->line;
        const struct blamed_instruction *hottest = &result->instructions[line->hottest];

        if (hottest->line != line || blamed->share > hottest->share)
            line->hottest = i;
        line->rate += walked->visits ? blamed->rate : 0;
        line->lane_rate += blamed->rate * ratio(walked->lanes, walked->visits);
    }

    /* Some have lost all their instructions to the line that calls them. */
    VEC_EACH(line, result->lines) {
        if (result->instructions[(*line)->hottest].line != *line)
            continue;
        if ((*line)->share > 0)
            take_hottest_frames(inquiry, *line);
        result->lines.at[kept++] = *line;
    }
    result->lines.count = kept;
    qsort(result->lines.at, result->lines.count, sizeof(struct blamed_line *), by_share);
}
