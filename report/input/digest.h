/*
 * A trace under --keep overwrites its oldest records. Its digest stands for them: every definition,
 * and the state that a replay had reached. It is a stream of records, compressed into one of two
 * slots of the file.
 */
#pragma once

#include "report/input/stream.h"

/*
 * Returns the newest digest's records, which the caller frees, and sets `part` to what it leaves to
 * the log. There may be none yet. On failure, sets `problem`.
 */
uint8_t *digest_read(int fd, size_t *size, struct stream_part *part, const char **problem);

/* Writes one word of a trace's `keeping`. */
bool digest_set_word(int fd, size_t offset, uint64_t value);
#define DIGEST_SET_WORD(fd, word, value)                                                           \
    digest_set_word(fd, offsetof(struct trace_header, keeping.word), value)

/* Writes the slot that is not in use, and then moves the words in the file's header. */
enum trace_giving_up digest_write(int fd, const struct trace_header *header,
                                  const struct catalog *catalog, const struct stream_part *rest,
                                  const uint8_t *state, size_t size);

/*
 * A plain trace in a scratch file that holds the digest and the rest of the log, and that nothing
 * overwrites. `live` is left at the end of what was copied. On failure, `error` says why.
 */
struct trace_reader *digest_snapshot(struct trace_reader *live, char error[TRACE_ERROR_SIZE]);
