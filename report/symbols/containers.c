#include "report/symbols/containers.h"

#include <string.h>

/* A qualified name's last two parts, without template arguments. */
struct member {
    const char *class, *name;
    size_t class_length; /* 0 for a function in no class or namespace */
};

static struct member member_of(const struct frame *frame)
{
    const char *name = frame && frame->function && !frame->is_script ? frame->function : "";
    struct member member = {name, name};
    int depth = 0;

    for (const char *c = name; *c && (depth || strncmp(c, "operator", strlen("operator")) != 0);
         c++) {
        depth += (*c == '<') - (*c == '>');
        if (depth == 0 && c[0] == ':' && c[1] == ':')
            member = (struct member){member.name, c + 2, strcspn(member.name, "<:")};
    }
    return member;
}

static bool is_class(struct member member, const char *text)
{
    return member.class_length && strcspn(text, "<:") == member.class_length &&
           strncmp(member.class, text, member.class_length) == 0;
}

static bool shares_class(struct member member, const struct frame *other)
{
    struct member others = member_of(other);

    return others.class_length && is_class(member, others.class);
}

static bool is_in_header(const struct frame *frame)
{
    static const char *const endings[] = {".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl", ".tcc"};
    const char *ending = frame->file ? strrchr(frame->file, '.') : NULL;

    for (size_t i = 0; ending && i < COUNT_OF(endings); i++)
        if (strcmp(ending, endings[i]) == 0)
            return true;
    return false;
}

/*
 * A container's frames are constructors, members that call each other, or code in headers. Taking
 * other code for one only tells more callers apart.
 */
size_t containers_depth(const struct frames *frames)
{
    size_t depth = 0;

    for (size_t i = 0; i < CONTAINERS_DEEPEST && frames_users(frames, i + 1); i++) {
        const struct frame *frame = frames_users(frames, i);
        struct member member = member_of(frame);

        if (is_in_header(frame) || is_class(member, member.name) ||
            shares_class(member, frames_users(frames, i + 1)) ||
            (i ? shares_class(member, frames_users(frames, i - 1)) : member.class_length > 0))
            depth = i + 1;
        else if (i > 0) /* the innermost may be a plain wrapper that the container calls */
            break;
    }
    return depth;
}
