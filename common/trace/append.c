/* The writer's half that any thread runs: records into the ring. */
#include "common/arch/arch.h"
#include "common/trace/codec.h"
#include "common/trace/schema.h"
#include "common/trace/writer.h"
#include "common/trace/writer_state.h"
#include "common/util/heat.h"
#include "common/util/invariant.h"
#include "common/util/patience.h"

#include <string.h>

enum { FETCH_AHEAD = 512 };

/* How long a thread waits for a slow disk before it starts to drop records. */
#define FULL_PATIENCE_NS (250 * NS_PER_MS)
/* Under --keep, whose point is exact totals, and where the wait may be for another process. */
#define KEEPING_PATIENCE_NS (3 * NS_PER_S)

enum append_result { APPENDED, RING_IS_FULL, FILE_IS_FULL, REFUSED };

COLD static size_t encode_across_end(struct trace_writer *writer, const struct record *record,
                                     size_t offset)
{
    size_t size = codec_encode(record, writer->spare), room = writer->ring_size - offset;
    size_t first = size < room ? size : room;

    memcpy(writer->ring + offset, writer->spare, first);
    memcpy(writer->ring, writer->spare + first, size - first);
    return size;
}

static uint64_t head_of(const struct trace_writer *writer)
{
    return atomic_load_explicit(&writer->progress->head, memory_order_relaxed);
}

static void commit(struct trace_writer *writer, const struct record *record)
{
    uint64_t head = head_of(writer);
    size_t offset = head & (writer->ring_size - 1);
    size_t size = offset + codec_bound(record) <= writer->ring_size
                      ? codec_encode(record, writer->ring + offset)
                      : encode_across_end(writer, record, offset);

    INVARIANT(size > 0 && size <= codec_bound(record));
    /* A forked child may finish a commit in memory that was emptied under it. */
    INVARIANT(writer->is_closed || (head == head_of(writer) && writer->progress->tail <= head &&
                                    head + size - writer->progress->tail <= writer->ring_size));
    head += size;
    atomic_store_explicit(&writer->progress->head, head, memory_order_release);
    arch_prefetch_for_writing(writer->ring + ((head + FETCH_AHEAD) & (writer->ring_size - 1)));
}

/* An abandoned commit has either moved the head or left nothing, so only an id can be amiss. */
COLD static bool inherit_ring(struct trace_writer *writer)
{
    if (!lock_inherit(&writer->lock))
        return false;
    if (writer->defining.head == head_of(writer)) {
        writer->last_id[writer->defining.type] = writer->defining.id - 1;
        atomic_signal_fence(memory_order_seq_cst);
        writer->defining.head = UINT64_MAX;
    }
    return true;
}

bool writer_take_ring(struct trace_writer *writer)
{
    return lock_take(&writer->lock) || inherit_ring(writer);
}

/* Readers need ids in order and without gaps. The fences keep each step safe to abandon. */
static bool assign_id(struct trace_writer *writer, uint32_t type, uint64_t *id)
{
    uint32_t next = writer->last_id[type] + 1;

    if (next >= TRACE_MAX_IDS) {
        writer->progress->lost[LOSS_OTHER]++;
        return false;
    }
    writer->defining.type = type;
    writer->defining.id = next;
    atomic_signal_fence(memory_order_seq_cst);
    writer->defining.head = head_of(writer);
    atomic_signal_fence(memory_order_seq_cst);
    *id = writer->last_id[type] = next;
    return true;
}

/* Events leave an eighth of the ring to definitions, and every record leaves room for a loss. */
static enum append_result check_room(const struct trace_writer *writer, const struct record *record)
{
    uint64_t end = head_of(writer) + codec_bound(record) + CODEC_MAX_PREFIX;
    uint64_t tail = atomic_load_explicit(&writer->progress->tail, memory_order_acquire);
    uint64_t room = writer->ring_size - (record_is_event(record->type) ? writer->ring_size / 8 : 0);

    if (writer->is_closed || writer->progress->stopped != STOP_NONE)
        return REFUSED;
    if (end > atomic_load_explicit(&writer->max_log, memory_order_relaxed))
        return FILE_IS_FULL;
    return end - tail <= room ? APPENDED : RING_IS_FULL;
}

COLD static void report_loss(struct trace_writer *writer)
{
    uint64_t count = atomic_exchange(&writer->unreported_loss, 0);

    commit(writer,
           &(struct record){RECORD_LOSS, .loss = {.time = writer_elapsed(writer), .count = count}});
}

/* `id` is NULL, or the record's own id field, which then gets the next id of its type. */
static enum append_result try_append(struct trace_writer *writer, const struct record *record,
                                     uint64_t *id)
{
    if (!writer_take_ring(writer))
        return REFUSED;

    enum append_result result = check_room(writer, record);

    if (result == APPENDED && id && !assign_id(writer, record->type, id))
        result = REFUSED;
    if (result == APPENDED) {
        if (writer->unreported_loss && record_is_event(record->type))
            report_loss(writer);
        commit(writer, record);
    }

    bool wakes = head_of(writer) >= writer->next_wake;

    if (wakes)
        writer->next_wake = head_of(writer) + writer->ring_size / 4;
    lock_release(&writer->lock);
    if (wakes)
        worker_wake(&writer->drainer);
    return result;
}

COLD static bool append_slowly(struct trace_writer *writer, const struct record *record,
                               uint64_t *id, enum append_result result)
{
    struct patience patience = {writer->is_folding ? KEEPING_PATIENCE_NS : FULL_PATIENCE_NS};

    while (result == RING_IS_FULL && writer->has_drainer && !writer->unreported_loss) {
        if (!patience.napped_ns)
            worker_wake(&writer->drainer);
        if (!patience_nap(&patience))
            break;
        result = try_append(writer, record, id);
    }
    if (result == FILE_IS_FULL)
        writer_stop(writer, STOP_SIZE_LIMIT, 0);
    return result == APPENDED;
}

static bool append(struct trace_writer *writer, const struct record *record, uint64_t *id)
{
    enum append_result result = try_append(writer, record, id);

    return result == APPENDED || append_slowly(writer, record, id, result);
}

HOT bool trace_writer_write(struct trace_writer *writer, const struct record *record)
{
    if (append(writer, record, NULL))
        return true;
    if (record_is_event(record->type) && !writer->is_closed) {
        writer->progress->lost[record_schemas[record->type].loss]++;
        writer->unreported_loss++;
    }
    return false;
}

uint32_t trace_writer_define(struct trace_writer *writer, struct record *definition)
{
    INVARIANT(definition->type < RECORD_ID_TYPES);
    return append(writer, definition, &definition->id) ? (uint32_t)definition->id : 0;
}
