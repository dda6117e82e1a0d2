/* What the unit tests share: cmocka, a scratch folder, and traces in it. Main thread only. */
#pragma once

#include "common/trace/reader.h"
#include "common/trace/writer.h"
#include "tests/unit/random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))

/* A test that runs inside a new, empty folder. */
#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)

int scratch_enter(void **state);
int scratch_leave(void **state);

#define SCRATCH_TRACE "trace" TRACE_SUFFIX

enum { SMALL_RING = 1 << 16 };

/* For SCRATCH_TRACE, with a small ring. */
struct trace_writer_config scratch_config(bool manual_drain);

struct trace_reader *scratch_read(const char *path);
uint64_t scratch_size(const char *path);

/* The `index`th event of one of several writers. Its size and bytes vary with both. */
struct record numbered_record(uint64_t writer, uint64_t index);

enum { MAX_WRITERS = 8 };

struct numbered {
    uint64_t count[MAX_WRITERS];
    uint64_t reported_lost;
};

/* Reads to the end, and fails unless every writer's events are intact and count up from `seen`. */
void numbered_read(struct trace_reader *reader, struct numbered *seen);
