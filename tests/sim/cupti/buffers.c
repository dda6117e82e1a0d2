/*
 * The client's buffers. Work takes its place in one when it is queued and fills it when it ends,
 * so one running kernel holds back the finished records around it.
 */
#include "tests/sim/cupti/parts.h"

#include <utlist.h>

struct buffer {
    struct buffer *prev, *next;
    uint8_t *bytes;
    size_t size, used, unfinished;
    uint32_t serial;
    CUpti_BuffersCallbackCompleteFunc give_back;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static struct buffer *held, *filling[LANES];
static size_t dropped;
static uint64_t drop_every;
static bool is_silent, arrives_zeroed;

static struct buffer *borrow(void)
{
    static uint32_t last_serial;
    struct buffer lent = {.serial = ++last_serial, .give_back = complete}, *buffer;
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

static uint64_t reserve(enum lane lane, size_t size)
{
    static uint64_t work_records;
    bool drops = lane == LANE_WORK && drop_every && ++work_records % drop_every == 0;

    if (!filling[lane] || filling[lane]->size - filling[lane]->used < size)
        filling[lane] = borrow();

    struct buffer *buffer = filling[lane];

    if (drops || !buffer || buffer->size - buffer->used < size) {
        dropped++;
        return 0;
    }
    buffer->unfinished++;
    buffer->used += size;
    return (uint64_t)buffer->serial << 32 | (buffer->used - size);
}

uint64_t buffers_reserve(enum lane lane, size_t size)
{
    pthread_mutex_lock(&lock);

    uint64_t ticket = request && !is_silent ? reserve(lane, size) : 0;

    pthread_mutex_unlock(&lock);
    return ticket;
}

void buffers_fill(uint64_t ticket, const void *record, size_t size)
{
    const size_t head = sizeof(CUpti_ActivityKind);
    struct buffer *buffer;

    pthread_mutex_lock(&lock);
    /* A forced flush may have returned the buffer already. */
    DL_SEARCH_SCALAR(held, buffer, serial, ticket >> 32);
    if (buffer) {
        uint8_t *place = buffer->bytes + (uint32_t)ticket;

        /* The kind goes last, for a client that reads the buffer while it is still lent. */
        memcpy(place + head, (const uint8_t *)record + head, size - head);
        atomic_thread_fence(memory_order_release);
        memcpy(place, record, head);
        buffer->unfinished--;
    }
    pthread_mutex_unlock(&lock);
}

static struct buffer *take_returnable(bool is_forced, uint32_t newest)
{
    pthread_mutex_lock(&lock);

    struct buffer *buffer = held;

    while (buffer && ((buffer->unfinished && !is_forced) || buffer->serial > newest))
        buffer = buffer->next;
    if (buffer)
        DL_DELETE(held, buffer);
    for (size_t lane = 0; lane < LANES; lane++)
        if (filling[lane] == buffer)
            filling[lane] = NULL;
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
