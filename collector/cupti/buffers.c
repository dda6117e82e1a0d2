#include "collector/cupti/buffers.h"

#include "collector/cupti/activity.h"
#include "collector/cupti/managed_access.h"
#include "collector/recording/recorder.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

/*
 * All are reserved up front. Those past the first few hold memory only while CUPTI has them.
 * Buffers an eighth of this size make each launch 0.15 us slower; larger ones gain nothing.
 */
enum { BUFFER_SIZE = 1 << 20, BUFFERS = 512, RESIDENT_BUFFERS = 16, ALIGNMENT = 8 };

/*
 * CUPTI may return a buffer while another thread is rescuing records from it. Neither waits: the
 * rescuer finds it RETURNED, and reads the rest.
 */
enum buffer_state { SPARE, LENT, BEING_RESCUED, RETURNED };

static struct activity_buffer {
    _Atomic enum buffer_state state;
    _Atomic uint64_t lent_at; /* 0 while it is spare */
    size_t valid;             /* bytes, once it is returned */
    bool has_rescued;
} buffers[BUFFERS];

/* One bit for each place in a buffer where a record can start. */
static uint8_t rescued[BUFFERS][BUFFER_SIZE / ALIGNMENT / 8];
static uint8_t *arena;

static bool change_state(struct activity_buffer *buffer, enum buffer_state from,
                         enum buffer_state to)
{
    return buffer->state == from && atomic_compare_exchange_strong(&buffer->state, &from, to);
}

static void CUPTIAPI lend(uint8_t **bytes, size_t *size, size_t *max_records)
{
    *bytes = NULL;
    *size = *max_records = 0;
    for (size_t i = 0; i < BUFFERS; i++) {
        if (change_state(&buffers[i], SPARE, LENT)) {
            buffers[i].lent_at = recorder_now();
            *bytes = arena + i * BUFFER_SIZE;
            *size = BUFFER_SIZE;
            return;
        }
    }
}

static uint8_t *rescued_byte(size_t index, const void *record, uint8_t *bit)
{
    size_t place = (size_t)((const uint8_t *)record - arena) % BUFFER_SIZE / ALIGNMENT;

    *bit = (uint8_t)(1U << place % 8);
    return &rescued[index][place / 8];
}

static void count_dropped(CUcontext context, uint32_t stream)
{
    size_t dropped = 0;

    if (cupti.ActivityGetNumDroppedRecords(context, stream, &dropped) != CUPTI_SUCCESS || !dropped)
        return;
    recorder_progress()->lost[process.settings.level >= 2 ? LOSS_GPU : LOSS_UVM] += dropped;
    recorder_write(
        &(struct record){RECORD_LOSS, .loss = {.time = recorder_now(), .count = dropped}});
    managed_access_distrust();
}

static void read_returned(size_t index)
{
    struct activity_buffer *buffer = &buffers[index];
    uint8_t *bytes = arena + index * BUFFER_SIZE, bit;
    uint64_t offset = activity_clock_offset();
    CUpti_Activity *activity = NULL;

    while (buffer->valid &&
           cupti.ActivityGetNextRecord(bytes, buffer->valid, &activity) == CUPTI_SUCCESS)
        if (!buffer->has_rescued || !(*rescued_byte(index, activity, &bit) & bit))
            activity_convert(activity, offset);
    if (buffer->has_rescued)
        memset(rescued[index], 0, sizeof rescued[index]);
    buffer->has_rescued = false;
    if (index < RESIDENT_BUFFERS || madvise(bytes, BUFFER_SIZE, MADV_DONTNEED) != 0)
        memset(bytes, 0, buffer->valid);
    buffer->lent_at = 0;
    buffer->state = SPARE;
}

static void CUPTIAPI take_back(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size,
                               size_t valid)
{
    size_t index = ((uintptr_t)bytes - (uintptr_t)arena) / BUFFER_SIZE;
    int saved = errno;

    (void)size;
    if (index >= BUFFERS || !recorder_is_open())
        return;
    buffers[index].valid = valid;
    if (atomic_exchange(&buffers[index].state, RETURNED) == LENT)
        read_returned(index);
    count_dropped(context, stream);
    errno = saved;
}

static void set_zeroed(uint8_t zeroed)
{
    size_t size = sizeof zeroed;

    cupti.ActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &zeroed);
}

CUptiResult buffers_register(void)
{
    arena = mmap(NULL, (size_t)BUFFERS * BUFFER_SIZE, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (arena == MAP_FAILED)
        return CUPTI_ERROR_OUT_OF_MEMORY;
    set_zeroed(1);
    return cupti.ActivityRegisterCallbacks(lend, take_back);
}

void buffers_withdraw(void)
{
    set_zeroed(0);
}

/* The iterator stops at the zeros after the last record. */
static void rescue(size_t index, uint64_t offset)
{
    CUpti_Activity *activity = NULL;
    uint8_t bit;

    while (cupti.ActivityGetNextRecord(arena + index * BUFFER_SIZE, BUFFER_SIZE, &activity) ==
           CUPTI_SUCCESS) {
        uint8_t *byte = rescued_byte(index, activity, &bit);

        if (!(*byte & bit) && activity_is_finished_work(activity, offset)) {
            activity_convert(activity, offset);
            *byte |= bit;
            buffers[index].has_rescued = true;
        }
    }
}

void buffers_rescue(uint64_t time)
{
    uint64_t offset = activity_clock_offset();

    for (size_t i = 0; i < BUFFERS; i++) {
        struct activity_buffer *buffer = &buffers[i];

        if (!change_state(buffer, LENT, BEING_RESCUED))
            continue;
        if (buffer->lent_at && buffer->lent_at < time)
            rescue(i, offset);
        if (!change_state(buffer, BEING_RESCUED, LENT))
            read_returned(i);
    }
    count_dropped(NULL, 0);
}
