#include "report/input/migration.h"

#include "common/trace/codec.h"
#include "common/trace/schema.h"
#include "report/util/carry.h"

#include <stdlib.h>

enum old_kind { OLD_NUMBER, OLD_TEXT, OLD_GROUP, OLD_ELEMENT, OLD_KINDS };

struct old_items {
    const uint8_t *at, *end;
};

struct old_item {
    enum old_kind kind;
    const char *name;
    uint64_t length; /* of the name; an element has none, and this is its index */
    uint64_t value;
    struct old_items contents;
};

/* Any other old name is its field's. A row for a record is of a group that only wrapped it. */
static const struct old_name {
    size_t row;
    const char *name;
} old_names[] = {
    {SAVED(sum.value), "sum"},
    {SAVED(sum.value), "count"},
    {SAVED(sum.value), "hits"},
    {SAVED(sum.value), "ns"},
    {SAVED(sum.value), "bytes"},
    {SAVED(sum.value), "high"},
    {SAVED(transfer), "copies"},
    {SAVED(transfer), "resent"},
    {SAVED(transfer), "mergeable"},
    {SAVED(process.is_recording), "coverage.is_recording"},
    {SAVED(process.notes), "recorded_notes"},
    {SAVED(process.stack_lines), "lines of stacks"},
    {SAVED(totals.shapes), "shape_list"},
    {SAVED(totals.timelines), "used"},
    {SAVED(last_operator.stack_id), "stack"},
    {SAVED(standing_tensors.reserved_by_device), "reserved_on"},
    {SAVED(host_buffer.address), "recent[i].address"},
    {SAVED(host_buffer.bytes), "recent[i].bytes"},
    {SAVED(memory.by_kind), "totals"},
    {SAVED(memory.by_site), "sites"},
    {SAVED(memory.by_device), "devices"},
    {SAVED(holder.site), "holders[i].site"},
    {SAVED(holder.bytes), "holders[i].bytes"},
    {SAVED(paging.htod_bytes), "bytes[UVM_HTOD]"},
    {SAVED(paging.dtoh_bytes), "bytes[UVM_DTOH]"},
    {SAVED(paging.dtod_bytes), "bytes[UVM_DTOD]"},
    {SAVED(cause.name), "top[i].name"},
    {SAVED(cause.count), "top[i].count"},
    {SAVED(allocator_costs.by_kind), "pool"},
    {SAVED(standing_pools.by_kind), "pool"},
    {SAVED(band.latest_renewals), "renewals"},
    {SAVED(renewal.ns), "renewal_ns[i]"},
    {SAVED(renewal.cold_ns), "cold_ns[i]"},
    {SAVED(site_costs.hits_by_band), "bands"},
    {SAVED(gap_class.ns), "classes[i].ns"},
    {SAVED(gap_class.weight), "classes[i].weight"},
    {SAVED(charge_class.weight), "weight[i]"},
    {SAVED(charge_class.ended_ns), "ended_ns[i]"},
    {SAVED(charged_span.end), "spans[i].end"},
    {SAVED(charged_span.charge), "spans[i].charge"},
    {SAVED(gap_call.charge), "call"},
    {SAVED(marker.history), "parts"},
    {SAVED(lap), "lap"},
    {SAVED(last_use.time), "of_unknown.time"},
    {SAVED(last_use.allocated_by_then), "of_unknown.allocated_by_then"},
    {SAVED(stream_time.id), "streams[i].id"},
    {SAVED(stream_time.ns), "streams[i].ns"},
};

/* Parts whose fields lay, one after another, among those of the record around them. */
static const size_t flattened[] = {
    SAVED(totals.any_device), SAVED(region.allocation),    SAVED(idle_time.charges),
    SAVED(idle_time.threads), SAVED(late_free.of_unknown),
};

struct old_numbers {
    VEC(uint64_t) list;
};

struct migration {
    struct carry out;
    SIDE_TABLE(struct old_numbers) indexes; /* by record: of its elements so far */
    VEC(uint64_t) stacks_of_lines;
};

static bool refuse(struct carry *out)
{
    carry_check(out, false);
    return false;
}

static bool next_item(struct carry *out, struct old_items *items, struct old_item *item)
{
    uint64_t head = 0;
    uint32_t size;

    if (out->fault || items->at == items->end)
        return false;

    const uint8_t *end = items->end, *in = codec_get_number(items->at, end, &head);

    if (!in)
        return refuse(out);
    *item = (struct old_item){head % OLD_KINDS, (const char *)in, head / OLD_KINDS};
    if (item->kind != OLD_ELEMENT)
        in = item->length <= (size_t)(end - in) ? in + item->length : NULL;
    if (in && item->kind <= OLD_TEXT) {
        in = codec_get_number(in, end, &item->value);
    } else if (in && (size_t)(end - in) >= sizeof size) {
        memcpy(&size, in, sizeof size);
        item->value = size;
        in += sizeof size;
    } else {
        in = NULL;
    }
    if (!in || (item->kind != OLD_NUMBER && item->value > (size_t)(end - in)))
        return refuse(out);
    items->at = in + (item->kind == OLD_NUMBER ? 0 : item->value);
    item->contents = (struct old_items){in, items->at};
    return true;
}

static bool is_called(const struct old_item *item, const char *name)
{
    return item->kind != OLD_ELEMENT && strlen(name) == item->length &&
           memcmp(name, item->name, item->length) == 0;
}

static enum old_kind old_kind_of(size_t row)
{
    enum state_kind kind = state_schema[row].kind;

    if (kind == SAVED_TEXT || kind == SAVED_TEXT_OR_NONE)
        return OLD_TEXT;
    return kind == SAVED_PART || kind == SAVED_LIST || kind == SAVED_EVENT || kind == SAVED_RECORD
               ? OLD_GROUP
               : OLD_NUMBER;
}

static bool is_within(size_t row, size_t record)
{
    return row >= record && row - record <= state_schema[record].fields;
}

/* The field that the item is, or the record itself if the item wraps it, or 0. */
static size_t row_of(const struct old_item *item, size_t record)
{
    size_t row =
        item->kind == OLD_ELEMENT ? 0 : state_field_named(record, item->name, item->length);

    if (row && old_kind_of(row) == item->kind)
        return row;
    for (const struct old_name *old = old_names; old < old_names + COUNT_OF(old_names); old++)
        if (is_within(old->row, record) && old_kind_of(old->row) == item->kind &&
            is_called(item, old->name))
            return old->row;
    return 0;
}

static size_t flattened_part_of(const struct old_item *item, size_t record)
{
    for (size_t i = 0; i < COUNT_OF(flattened); i++)
        if (is_within(flattened[i], record) && row_of(item, state_schema[flattened[i]].target))
            return flattened[i];
    return 0;
}

/* It was a group of numbers, with the names that records.def gives them. */
static void put_event(struct carry *out, size_t field, struct old_items items)
{
    struct record record = {(uint32_t)state_schema[field].target};
    const struct field_schema *fields = record_schemas[record.type].fields;
    size_t i = 0;

    for (struct old_item item; next_item(out, &items, &item);) {
        while (i < RECORD_MAX_FIELDS && !(fields[i].name && is_called(&item, fields[i].name)))
            i++;
        if (carry_check(out, i < RECORD_MAX_FIELDS && item.kind == OLD_NUMBER))
            record.field[i++] = item.value;
    }
    carry_event(out, field, record.field, sizeof record.field);
}

/* A link counted the elements that are there, from 1. */
static uint64_t new_link(struct migration *migration, size_t record, uint64_t link)
{
    const struct old_numbers *indexes = SIDE_READ(migration->indexes, record);

    return carry_check(&migration->out, link - 1 < indexes->list.count)
               ? indexes->list.at[link - 1] + 1
               : 0;
}

static void put_number(struct migration *migration, size_t field, uint64_t value)
{
    const struct state_row *row = &state_schema[field];
    struct carry *out = &migration->out;

    if (row->kind == SAVED_LINK || row->kind == SAVED_LINK_OR_NONE)
        value = new_link(migration, row->target, value);
    carry_put_number(out, field, value);

    /* A wait had only its line. It gets the stack by which that line is known. */
    if (field == SAVED(line.stack))
        VEC_PUSH(&out->scratch, migration->stacks_of_lines, value);
    if ((field == SAVED(last_wait.line) || field == SAVED(open_wait.line)) &&
        carry_check(out, value - 1 < migration->stacks_of_lines.count))
        carry_put_number(
            out, field == SAVED(last_wait.line) ? SAVED(last_wait.stack) : SAVED(open_wait.stack),
            migration->stacks_of_lines.at[value - 1]);
}

/* NOLINTBEGIN(misc-no-recursion): it follows state.def, in which no record holds itself. */
static void put_record(struct migration *migration, size_t record, struct old_items items);

static void put_field(struct migration *migration, size_t field, const struct old_item *item)
{
    const struct state_row *row = &state_schema[field];
    struct carry *out = &migration->out;
    struct old_items elements = item->contents;

    if (item->kind == OLD_NUMBER) {
        put_number(migration, field, item->value);
    } else if (item->kind == OLD_TEXT) {
        carry_put_bytes(out, field, item->contents.at, item->value);
    } else if (row->kind == SAVED_EVENT) {
        put_event(out, field, item->contents);
    } else if (row->kind == SAVED_PART) {
        carry_open(out, field);
        put_record(migration, row->target, item->contents);
        carry_close(out);
    } else {
        carry_open(out, field);
        for (struct old_item element; next_item(out, &elements, &element) &&
                                      carry_check(out, element.kind == OLD_ELEMENT);) {
            struct old_numbers *indexes =
                SIDE_ENTRY(&out->scratch, migration->indexes, row->target);

            VEC_PUSH(&out->scratch, indexes->list, element.length);
            carry_put_element(out, element.length);
            put_record(migration, row->target, element.contents);
            carry_close(out);
        }
        carry_close(out);
    }
}

static void put_record(struct migration *migration, size_t record, struct old_items items)
{
    struct carry *out = &migration->out;
    size_t open_part = 0;

    for (struct old_item item; next_item(out, &items, &item);) {
        size_t row = row_of(&item, record), part = row ? 0 : flattened_part_of(&item, record);

        if (part != open_part && open_part)
            carry_close(out);
        if (part != open_part && part)
            carry_open(out, part);
        open_part = part;
        if (part)
            row = row_of(&item, state_schema[part].target);
        if (row == record && items.at == items.end)
            items = item.contents;
        else if (carry_check(out, row && state_schema[row].kind != SAVED_RECORD))
            put_field(migration, row, &item);
    }
    if (open_part)
        carry_close(out);
}
/* NOLINTEND(misc-no-recursion) */

static void put_sections(struct migration *migration, struct old_items items)
{
    bool has_estimates = false;

    for (struct old_item item; next_item(&migration->out, &items, &item);) {
        size_t section = row_of(&item, SAVED(state));

        if (section)
            put_field(migration, section, &item);
        has_estimates |= section == SAVED(state.estimates);
    }
    /* A digest from before --light had nothing to estimate. */
    if (!has_estimates) {
        carry_open(&migration->out, SAVED(state.estimates));
        carry_close(&migration->out);
    }
    /* Nor did any allocator but PyTorch's have tensors. */
    carry_open(&migration->out, SAVED(state.segments));
    carry_close(&migration->out);
}

const char *migration_update(struct catalog *catalog)
{
    /* The trace's version does not tell: a later release may have digested it further. */
    static const char old_start[] = "process";
    struct migration migration = {0};

    if (catalog->state_size < strlen(old_start) ||
        memcmp(catalog->state, old_start, strlen(old_start)) != 0)
        return NULL;
    put_sections(&migration,
                 (struct old_items){catalog->state, catalog->state + catalog->state_size});
    free(catalog->state);
    catalog->state = migration.out.bytes;
    catalog->state_size = migration.out.size;
    migration.out.bytes = NULL;
    carry_end(&migration.out);
    return migration.out.fault;
}
