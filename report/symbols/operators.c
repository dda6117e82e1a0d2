#include "report/symbols/operators.h"

#include "report/symbols/activity.h"

#include <ctype.h>
#include <string.h>

/* What stands between `start` and `end` in the frame's function, if that is one plain word. */
static const char *between(struct arena *arena, const struct frame *frame, const char *start,
                           const char *end)
{
    if (!frame->function || strncmp(frame->function, start, strlen(start)) != 0)
        return NULL;

    const char *word = frame->function + strlen(start);
    size_t length = strcspn(word, ":<");

    return strcmp(word + length, end) == 0 ? arena_text(arena, word, length) : NULL;
}

/* PyTorch appends the overload, as in add__Tensor. */
static const char *without_overload(struct arena *arena, const char *name)
{
    for (size_t i = 1; name[i]; i++)
        if (name[i] == '_' && isupper((unsigned char)name[i + 1]))
            return arena_text(arena, name, i);
    return name;
}

/* In the backward pass its node, and otherwise the innermost operator, which does the work. */
static const char *pytorch_operator(struct arena *arena, const struct frames *frames)
{
    const char *innermost = NULL;

    FRAMES_EACH(frame, *frames) {
        const char *node = between(arena, frame, "torch::autograd::generated::", "::apply");

        if (node)
            return node;
        if (between(arena, frame, "torch::autograd::AccumulateGrad", "::apply"))
            return "AccumulateGrad";
        if (!innermost)
            innermost = between(arena, frame, "at::_ops::", "::call");
    }
    return innermost ? without_overload(arena, innermost) : NULL;
}

const char *operator_of(struct arena *arena, const struct frames *frames)
{
    const char *name = pytorch_operator(arena, frames);

    if (name)
        return name;
    name = activity_entry_point(frames);
    return name && strncmp(name, "cuda", strlen("cuda")) != 0 && !isupper((unsigned char)name[2])
               ? name
               : NULL;
}
