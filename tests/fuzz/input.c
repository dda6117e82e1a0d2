/* Mends checksums and positions, since otherwise almost every mutation would stop at the first. */
#include "tests/fuzz/input.h"

#include "common/trace/codec.h"
#include "report/input/pack.h"
#include "report/util/figures.h"
#include "report/util/hashing.h"

#include <stdlib.h>
#include <string.h>

enum { FRAME_SIZE = 4, CHECK_SEED = 0x5a, RING_SIZE = 1 << 12 };

static void mend_records(uint8_t *records, size_t size)
{
    for (size_t length; size > FRAME_SIZE; records += length, size -= length) {
        uint8_t sum = CHECK_SEED;

        length = records[2] | (size_t)records[3] << 8;
        if (length <= FRAME_SIZE || length > size)
            return;
        for (size_t i = 0; i + 1 < length; i++)
            sum = (uint8_t)(sum + records[i]);
        records[length - 1] = sum;
    }
}

static uint64_t checksum_of_state(const uint8_t *records, size_t size)
{
    uint8_t *state = checked_realloc(NULL, size, 1);
    size_t length = 0;
    struct record record;

    for (const uint8_t *in = records; codec_decode(&in, records + size, &record) == DECODE_OK;) {
        if (record.type == RECORD_STATE) {
            memcpy(state + length, record.data, record.size);
            length += record.size;
        }
    }

    uint64_t checksum = XXH3_64bits(state, length);

    free(state);
    return checksum;
}

/* Frees the records, and returns a copy in which a digest fits its state. */
static uint8_t *mend_digest(uint8_t *records, size_t *size)
{
    static uint8_t wire[CODEC_MAX_RECORD];
    const uint8_t *in = records, *start = in, *end = in + *size;
    uint64_t checksum = checksum_of_state(records, *size), offset = 0;
    char *mended = NULL;
    FILE *out = open_memstream(&mended, size);

    if (!out)
        abort();
    for (struct record record; codec_decode(&in, end, &record) == DECODE_OK; start = in) {
        if (record.type == RECORD_DIGEST) {
            record.digest.checksum = checksum;
        } else if (record.type == RECORD_STATE) {
            record.state.offset = offset;
            offset += record.size;
        }
        if ((record.type == RECORD_DIGEST || record.type == RECORD_STATE) &&
            record.size <= TRACE_MAX_DATA)
            fwrite(wire, 1, codec_encode(&record, wire), out);
        else
            fwrite(start, 1, (size_t)(in - start), out);
    }
    fwrite(start, 1, (size_t)(end - start), out);
    fclose(out);
    free(records);
    return (uint8_t *)mended;
}

static void mend_identity(struct trace_identity *identity)
{
    memcpy(identity->magic, TRACE_MAGIC, sizeof identity->magic);
    identity->version = TRACE_VERSION;
    identity->ring_size = RING_SIZE;
    /* A million missing ranks are legal, but would leave no time for anything else. */
    identity->ranks %= 1024;
    identity->checksum = trace_identity_checksum(identity);
}

static void write_trace(FILE *out, const uint8_t *input, size_t size, enum input_form form)
{
    uint8_t *records = checked_realloc(NULL, size, 1), ring[RING_SIZE] = {0};
    struct trace_header header;

    size -= INPUT_RECORDS;
    memcpy(&header, input + INPUT_BODY, sizeof header);
    memcpy(records, input + INPUT_RECORDS, size);
    mend_records(records, size);
    records = mend_digest(records, &size);
    mend_identity(&header.identity);
    header.progress.head = size + (form == FORM_CUT);
    header.progress.tail =
        form == FORM_IN_RING ? size - smaller(size, RING_SIZE) : header.progress.head;
    header.progress.log_offset = TRACE_HEADER_SIZE + (form == FORM_IN_RING ? RING_SIZE : 0);
    fwrite(&header, sizeof header, 1, out);
    fseek(out, TRACE_HEADER_SIZE, SEEK_SET);
    for (size_t i = header.progress.tail; i < size; i++)
        ring[i % RING_SIZE] = records[i];
    if (form == FORM_IN_RING)
        fwrite(ring, 1, sizeof ring, out);
    fwrite(records, 1, smaller(size, header.progress.tail), out);
    free(records);
}

void input_write(const uint8_t *input, size_t size, const char *path)
{
    enum input_form form = (enum input_form)(input[INPUT_FORM] % FORMS);
    FILE *out = fopen(path, "w+e");

    if (!out)
        abort();
    if (form == FORM_RAW || size < INPUT_RECORDS) {
        fwrite(input + INPUT_BODY, 1, size - INPUT_BODY, out);
    } else if (form == FORM_PACKED) {
        FILE *member = pack_scratch_file();

        if (!member)
            abort();
        write_trace(member, input, size, form);
        if (pack_begin(out, 1) || pack_append(out, member, 1))
            abort();
        fclose(member);
    } else {
        write_trace(out, input, size, form);
    }
    fclose(out);
}
