/*
 * The client's buffers. Work takes its place in one when it is queued. Each thread's places are
 * filled in order, so one running kernel holds back everything that its thread launched later.
 */
#include "tests/sim/cupti/parts.h"

#include <utlist.h>

struct buffer {
    struct buffer *prev, *next;
    uint8_t *bytes;
    size_t size, used, unfilled;
    uint32_t serial;
    struct lane *lane;
    CUpti_BuffersCallbackCompleteFunc give_back;
};

struct place {
    struct place *prev, *next;
    struct buffer *buffer; /* NULL once a forced flush has given it up */
    size_t offset, size;
    bool is_finished;
    uint8_t record[];
};

/* One thread's, or the paging counters'. They outlive their threads. */
struct lane {
    struct buffer *filling;
    struct place *waiting;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static struct buffer *held;
static size_t dropped;
static uint64_t drop_every;
static bool is_silent, arrives_zeroed;

static struct buffer *borrow(struct lane *lane)
{
    static uint32_t last_serial;
    struct buffer lent = {.serial = ++last_serial, .lane = lane, .give_back = complete}, *buffer;
    size_t max_records;

    request(&lent.bytes, &lent.size, &max_records);
    buffer = lent.bytes ? malloc(sizeof *buffer) : NULL;
    if (!buffer)
        return NULL;
    if (!arrives_zeroed)
        memset(lent.bytes, 0, lent.size);
    *buffer = lent;
    DL_APPEND(held, buffer);
    return buffer;
}

static struct place *reserve(struct lane *lane, const void *record, size_t size, bool drops)
{
    if (!lane->filling || lane->filling->size - lane->filling->used < size)
        lane->filling = borrow(lane);

    struct buffer *buffer = lane->filling;
    struct place *place = NULL;

    if (drops || !buffer || buffer->size - buffer->used < size ||
        !(place = malloc(sizeof *place + size))) {
        dropped++;
        return NULL;
    }
    *place = (struct place){.buffer = buffer, .offset = buffer->used, .size = size};
    memcpy(place->record, record, size);
    DL_APPEND(lane->waiting, place);
    buffer->unfilled++;
    buffer->used += size;
    return place;
}

uint64_t buffers_reserve(bool is_work, const void *record, size_t size)
{
    static _Thread_local struct lane *own;
    static struct lane paging;
    static uint64_t work_records;
    struct place *place = NULL;

    if (is_work && !own)
        own = calloc(1, sizeof *own);
    pthread_mutex_lock(&lock);
    if (request && !is_silent && (own || !is_work))
        place = reserve(is_work ? own : &paging, record, size,
                        is_work && drop_every && ++work_records % drop_every == 0);
    pthread_mutex_unlock(&lock);
    return (uintptr_t)place;
}

static void fill_in_order(struct lane *lane, bool is_forced)
{
    const size_t head = sizeof(CUpti_ActivityKind);

    for (struct place *place; (place = lane->waiting) && (place->is_finished || is_forced);) {
        uint8_t *target = place->buffer->bytes + place->offset;

        /* The kind goes last, for a client that reads the buffer while it is still lent. */
        memcpy(target + head, place->record + head, place->size - head);
        atomic_thread_fence(memory_order_release);
        memcpy(target, place->record, head);
        place->buffer->unfilled--;
        place->buffer = NULL;
        DL_DELETE(lane->waiting, place);
        if (place->is_finished)
            free(place);
    }
}

void buffers_fill(uint64_t ticket, const void *record)
{
    struct place *place = (struct place *)(uintptr_t)ticket;

    pthread_mutex_lock(&lock);
    if (place && place->buffer) {
        memcpy(place->record, record, place->size);
        place->is_finished = true;
        fill_in_order(place->buffer->lane, false);
    } else {
        free(place);
    }
    pthread_mutex_unlock(&lock);
}

static struct buffer *take_returnable(bool is_forced, uint32_t newest)
{
    pthread_mutex_lock(&lock);

    struct buffer *buffer = held;

    while (buffer && ((buffer->unfilled && !is_forced) || buffer->serial > newest))
        buffer = buffer->next;
    if (buffer) {
        fill_in_order(buffer->lane, is_forced);
        DL_DELETE(held, buffer);
        if (buffer->lane->filling == buffer)
            buffer->lane->filling = NULL;
    }
    pthread_mutex_unlock(&lock);
    return buffer;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
    pthread_mutex_lock(&lock);

    uint32_t newest = held ? held->prev->serial : 0;
    CUptiResult result = request ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_OPERATION;

    pthread_mutex_unlock(&lock);
    for (struct buffer *buffer;
         (buffer = take_returnable(flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED, newest)); free(buffer))
        buffer->give_back(NULL, 0, buffer->bytes, buffer->size, buffer->used);
    return result;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *bytes, size_t valid, CUpti_Activity **record)
{
    size_t at = *record ? (size_t)((uint8_t *)*record - bytes) + activity_size((*record)->kind) : 0;

    if (at >= valid)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;

    CUpti_Activity *next = (CUpti_Activity *)(bytes + at);
    size_t size = activity_size(next->kind);

    atomic_thread_fence(memory_order_acquire);
    if (!size || size > valid - at)
        return CUPTI_ERROR_INVALID_KIND;
    *record = next;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_complete)
{
    if (!on_request || !on_complete || switch_refuses("buffers"))
        return CUPTI_ERROR_INVALID_PARAMETER;
    pthread_mutex_lock(&lock);
    request = on_request;
    complete = on_complete;
    drop_every = switch_number("SIM_DROP_EVERY", 0);
    is_silent = switch_number("SIM_SILENT", 0);
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t *size, void *value)
{
    if (attribute != CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER || *size != sizeof(uint8_t))
        return CUPTI_ERROR_INVALID_PARAMETER;
    pthread_mutex_lock(&lock);
    arrives_zeroed = *(const uint8_t *)value;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count)
{
    (void)context;
    (void)stream;
    pthread_mutex_lock(&lock);
    *count = dropped;
    dropped = 0;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}
