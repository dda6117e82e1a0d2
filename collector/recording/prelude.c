#include "collector/recording/prelude.h"

#include "common/trace/codec.h"
#include "common/util/heat.h"

enum { CAPACITY = 8 << 20 };

#define HANDED_OVER (UINT64_C(1) << 63)

static uint8_t bytes[CAPACITY];
static _Atomic uint64_t used;
static uint64_t inherited;
static uint32_t last_id[RECORD_ID_TYPES];

COLD bool prelude_write(const struct record *record)
{
    uint64_t at = used;

    return at <= CAPACITY - CODEC_MAX_RECORD &&
           atomic_compare_exchange_strong(&used, &at, at + codec_encode(record, bytes + at));
}

uint32_t prelude_define(struct record *definition)
{
    definition->id = last_id[definition->type] + 1;
    return prelude_write(definition) ? ++last_id[definition->type] : 0;
}

void prelude_hand_over(struct trace_writer *writer)
{
    const uint8_t *cursor = bytes,
                  *end = bytes + (atomic_fetch_or(&used, HANDED_OVER) & ~HANDED_OVER);
    struct record record;

    while (codec_decode(&cursor, end, &record) == DECODE_OK) {
        if (!record_is_event(record.type))
            trace_writer_define(writer, &record);
        else if (cursor > bytes + inherited)
            trace_writer_write(writer, &record);
    }
}

void prelude_after_fork(void)
{
    inherited = used & ~HANDED_OVER;
}
