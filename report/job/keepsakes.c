#include "report/job/keepsakes.h"

#include <xxhash.h>

static void *copy_of(struct keepsakes *kept, const void *object, size_t size)
{
    return memcpy(arena_alloc(kept->arena, size), object, size);
}

/* The maps hold hashes, since a second copy of each text would double what is kept. */
static void **slot_of(struct keepsakes *kept, struct map *map, const void *bytes, size_t size,
                      uint64_t seed)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(bytes, size, seed);

    return map_slot(map, kept->arena, &hash, sizeof hash);
}

const char *keepsakes_text(struct keepsakes *kept, const char *text, size_t length)
{
    void **slot = slot_of(kept, &kept->texts, text, length, 0);

    return *slot ? *slot : (*slot = arena_text(kept->arena, text, length));
}

uint32_t keepsakes_frame(struct keepsakes *kept, const struct frame *frame)
{
    const uint64_t key[] = {(uintptr_t)frame->function,
                            (uintptr_t)frame->file,
                            (uintptr_t)frame->module,
                            (uintptr_t)frame->owner_name,
                            frame->offset,
                            frame->line,
                            frame->is_inlined,
                            frame->owner};
    void **slot = slot_of(kept, &kept->frames, key, sizeof key, 0);

    if (!*slot) {
        VEC_PUSH(kept->arena, kept->table.list, copy_of(kept, frame, sizeof *frame));
        *slot = (void *)(uintptr_t)kept->table.list.count;
    }
    return (uint32_t)((uintptr_t)*slot - 1);
}

const struct line *keepsakes_line(struct keepsakes *kept, const struct line *line)
{
    const struct frame *frame = line->location.frame;
    const uint64_t key[] = {(uintptr_t)line->label, frame ? (uintptr_t)frame->file : 0};
    void **slot = slot_of(kept, &kept->lines, key, sizeof key, 0);

    if (!*slot) {
        struct line *made = *slot = copy_of(kept, line, sizeof *line);

        made->index = kept->line_count++;
    }
    return *slot;
}

const struct stack *keepsakes_stack(struct keepsakes *kept, const struct line *line,
                                    const uint32_t *frames, uint32_t depth)
{
    void **slot = slot_of(kept, &kept->stacks, frames, depth * sizeof *frames, line->index);

    if (!*slot) {
        struct frames own = {&kept->table, copy_of(kept, frames, depth * sizeof *frames), depth,
                             sizeof *frames};

        *slot = copy_of(kept, &(struct stack){.frames = own, .line = line}, sizeof(struct stack));
    }
    return *slot;
}
