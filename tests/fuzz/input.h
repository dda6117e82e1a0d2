/*
 * What the fuzzer's inputs mean. The first byte chooses a command, and the second the form of the
 * rest: a file as it is, or a trace's header and records, with no padding between, to be mended.
 */
#pragma once

#include "common/trace/format.h"

enum input_form { FORM_RAW, FORM_IN_RING, FORM_CUT, FORM_PACKED, FORM_PLAIN, FORMS = 8 };

enum {
    INPUT_COMMAND = 0,
    INPUT_FORM = 1,
    INPUT_BODY = 2,
    INPUT_RECORDS = INPUT_BODY + sizeof(struct trace_header),
};

/* Writes the file that an input of at least INPUT_BODY bytes stands for. */
void input_write(const uint8_t *input, size_t size, const char *path);

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *input, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *input, size_t size, size_t capacity);
