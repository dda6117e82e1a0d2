#include "report/model/contents.h"

#include "report/model/model.h"

#include <stdlib.h>

/* Fixed tables, so memory stays flat. A forgotten entry can hide a repeat, but not invent one. */
enum { CONTENTS = 1 << 16, UPLOADS = 1 << 12 };

enum verdict { UNCHECKED, HELD, CHANGED };

struct content {
    uint64_t hash, bytes, device;
    uint64_t host_address;      /* of the last copy */
    struct line *downloaded_at; /* if the last copy was a download that was not needless */
    enum verdict verdict;
    bool was_uploaded, has_repeated;
};

struct contents {
    struct content by_hash[CONTENTS];
    struct upload {
        uint64_t address, hash;
        struct content *content;
    } by_address[UPLOADS];
};

static struct upload *upload_at(struct contents *contents, uint64_t address)
{
    return &contents->by_address[XXH3_64bits(&address, sizeof address) % UPLOADS];
}

static void on_check(struct contents *contents, const struct record_hash *event)
{
    const struct upload *upload = upload_at(contents, event->device_address);
    struct content *content = upload->content;

    if (content && upload->address == event->device_address && content->hash == upload->hash &&
        content->bytes == event->bytes)
        content->verdict = event->hash == upload->hash ? HELD : CHANGED;
}

static void on_upload(struct contents *contents, struct content *content, struct line *line,
                      const struct record_hash *event)
{
    struct transfer copy = {1, event->bytes, 0};

    if (content->downloaded_at && content->host_address == event->host_address) {
        transfer_add(&content->downloaded_at->contents.returned, copy);
    } else if (content->was_uploaded) {
        transfer_add(&line->contents.repeated, copy);
        line->contents.held += content->verdict == HELD;
        line->contents.changed += content->verdict == CHANGED;
        line->contents.distinct_bytes += content->has_repeated ? 0 : event->bytes;
        content->has_repeated = true;
    }
    content->was_uploaded = true;
    content->downloaded_at = NULL;
    content->verdict = UNCHECKED;
    *upload_at(contents, event->device_address) =
        (struct upload){event->device_address, event->hash, content};
}

void contents_on_hash(struct model *model, const struct record_hash *event)
{
    if (!model_counts(model, event->time) ||
        (!model->contents && !(model->contents = calloc(1, sizeof *model->contents))))
        return;
    if (event->kind == HASH_DEVICE_CHECK) {
        on_check(model->contents, event);
        return;
    }

    struct content *content = &model->contents->by_hash[(event->hash + event->device) % CONTENTS];
    struct line *line = lines_stack(model, event->stack)->line;
    bool is_known = content->hash == event->hash && content->bytes == event->bytes &&
                    content->device == event->device;

    if (!is_known)
        *content = (struct content){event->hash, event->bytes, event->device};
    if (event->kind == HASH_UPLOAD)
        on_upload(model->contents, content, line, event);
    else if (is_known)
        transfer_add(&line->contents.known, (struct transfer){1, event->bytes, 0});
    if (event->kind == HASH_DOWNLOAD)
        content->downloaded_at = is_known ? NULL : line;
    content->host_address = event->host_address;
}

void contents_free(struct contents *contents)
{
    free(contents);
}
