/* Mends checksums and positions, since otherwise almost every mutation would stop at the first. */
#include "tests/fuzz/input.h"

#include "report/input/pack.h"
#include "report/util/figures.h"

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
