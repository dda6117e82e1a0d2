#include "report/analyses/repeats.h"

#include <stdlib.h>

/* Fixed tables, so memory stays flat. A forgotten entry can hide a repeat, but not invent one. */
enum { CONTENTS = 1 << 16, UPLOADS = 1 << 12 };

enum device_check { UNCHECKED, HELD, CHANGED };

struct content {
    uint64_t hash, bytes, device;
    uint64_t host_address;              /* of the last copy */
    struct line_repeats *downloaded_at; /* if the last copy was a download that was not needless */
    enum device_check check;
    bool was_uploaded, has_repeated;
};

struct contents {
    struct content by_hash[CONTENTS];
    struct held_upload {
        uint64_t address, hash;
        struct content *content;
    } by_address[UPLOADS];
};

static struct held_upload *upload_at(struct contents *contents, uint64_t address)
{
    return &contents->by_address[XXH3_64bits(&address, sizeof address) % UPLOADS];
}

static void on_check(struct contents *contents, const struct record_hash *event)
{
    const struct held_upload *upload = upload_at(contents, event->device_address);
    struct content *content = upload->content;

    if (content && upload->address == event->device_address && content->hash == upload->hash &&
        content->bytes == event->bytes)
        content->check = event->hash == upload->hash ? HELD : CHANGED;
}

static void on_upload(struct contents *contents, struct content *content, struct line_repeats *line,
                      const struct record_hash *event)
{
    struct transfer copy = {1, event->bytes, 0};

    if (content->downloaded_at && content->host_address == event->host_address) {
        transfer_add(&content->downloaded_at->returned, copy);
    } else if (content->was_uploaded) {
        transfer_add(&line->repeated, copy);
        line->held += content->check == HELD;
        line->changed += content->check == CHANGED;
        line->distinct_bytes += content->has_repeated ? 0 : event->bytes;
        content->has_repeated = true;
    }
    content->was_uploaded = true;
    content->downloaded_at = NULL;
    content->check = UNCHECKED;
    *upload_at(contents, event->device_address) =
        (struct held_upload){event->device_address, event->hash, content};
}

static void on_hash(struct repeats *repeats, struct replay *replay, const struct record_hash *event)
{
    if (!repeats->contents && !(repeats->contents = calloc(1, sizeof *repeats->contents)))
        return;
    if (event->kind == HASH_DEVICE_CHECK) {
        on_check(repeats->contents, event);
        return;
    }

    struct content *content = &repeats->contents->by_hash[(event->hash + event->device) % CONTENTS];
    size_t index = replay_stack(replay, event->stack)->line->index;
    struct line_repeats *line = SIDE_ENTRY(&replay->arena, repeats->by_line, index);
    bool is_known = content->hash == event->hash && content->bytes == event->bytes &&
                    content->device == event->device;

    if (!is_known)
        *content = (struct content){event->hash, event->bytes, event->device};
    if (event->kind == HASH_UPLOAD)
        on_upload(repeats->contents, content, line, event);
    else if (is_known)
        transfer_add(&line->known, (struct transfer){1, event->bytes, 0});
    if (event->kind == HASH_DOWNLOAD)
        content->downloaded_at = is_known ? NULL : line;
    content->host_address = event->host_address;
}

static void on_sampled(struct repeats *repeats, struct replay *replay,
                       const struct record_copy_check *check)
{
    size_t index = replay_stack(replay, check->stack)->line->index;
    struct line_repeats *line = SIDE_ENTRY(&replay->arena, repeats->by_line, index);

    line->sampled[check->kind].checks++;
    line->sampled[check->kind].bytes += check->bytes;
    line->sampled[check->kind].changed_bytes += smaller(check->changed_bytes, check->bytes);
    if (check->kind == CHECK_RETURN)
        line->download = replay_stack(replay, check->earlier_stack);
}

static void observe(void *state, struct replay *replay, const struct event *event)
{
    if (event->counts && event->type == RECORD_HASH)
        on_hash(state, replay, &event->record->hash);
    else if (event->counts)
        on_sampled(state, replay, &event->record->copy_check);
}

static void release(void *state)
{
    struct repeats *repeats = state;

    free(repeats->contents);
    repeats->contents = NULL;
}

static void carry_contents(struct carry *carry, struct contents *contents)
{
    void **present = arena_alloc(&carry->scratch, CONTENTS * sizeof *present);

    for (size_t i = 0; i < CONTENTS; i++)
        present[i] = contents->by_hash[i].bytes || contents->by_hash[i].hash ? contents : NULL;
    CARRY_LIST(carry, repeated_copies.by_hash, index, CONTENTS, CONTENTS, present) {
        struct content *content = &contents->by_hash[index];

        carry_anchor(carry, content);
        CARRY(carry, content, .hash = &content->hash, .bytes = &content->bytes,
              .device = &content->device, .host_address = &content->host_address,
              .downloaded_at = &content->downloaded_at);
        CARRY_BELOW(carry, content.check, content->check, CHANGED + 1);
        CARRY(carry, content, .was_uploaded = &content->was_uploaded,
              .has_repeated = &content->has_repeated);
    }
    for (size_t i = 0; i < UPLOADS; i++) {
        const struct content *content = contents->by_address[i].content;

        present[i] = content && (content->bytes || content->hash) ? contents : NULL;
    }
    CARRY_LIST(carry, repeated_copies.by_address, index, UPLOADS, UPLOADS, present) {
        struct held_upload *upload = &contents->by_address[index];

        CARRY(carry, upload, .address = &upload->address, .hash = &upload->hash,
              .content = &upload->content);
    }
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct repeats *repeats = state;
    bool has_contents = repeats->contents;

    (void)replay;
    CARRY_TABLE(carry, repeated_copies.by_line, repeats->by_line, line) {
        carry_anchor(carry, line);
        CARRY_TRANSFER(carry, line_repeats.repeated, line->repeated);
        CARRY_TRANSFER(carry, line_repeats.known, line->known);
        CARRY_TRANSFER(carry, line_repeats.returned, line->returned);
        CARRY(carry, line_repeats, .held = &line->held, .changed = &line->changed,
              .distinct_bytes = &line->distinct_bytes);
        CARRY_ARRAY(carry, line_repeats.sampled, line->sampled, kind) {
            struct sampled_uploads *sampled = &line->sampled[kind];

            CARRY(carry, sampled_uploads, .checks = &sampled->checks, .bytes = &sampled->bytes,
                  .changed_bytes = &sampled->changed_bytes);
        }
        CARRY(carry, line_repeats, .download = &line->download);
    }
    CARRY(carry, repeated_copies, .has_contents = &has_contents);
    if (has_contents && !repeats->contents)
        repeats->contents = calloc(1, sizeof *repeats->contents);
    if (repeats->contents)
        carry_contents(carry, repeats->contents);
}

const struct analysis repeats_analysis = {ON(RECORD_HASH) | ON(RECORD_COPY_CHECK), observe,
                                          .release = release, .name = "repeated copies",
                                          .carry = carry_state};
