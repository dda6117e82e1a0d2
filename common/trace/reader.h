/*
 * Reads a trace, whole, cut or still being written, in constant memory. It never maps or locks the
 * file, so it cannot disturb the writer. One thread per reader.
 */
#pragma once

#include "common/trace/format.h"
#include "common/trace/records.h"

enum { TRACE_ERROR_SIZE = 200 };

struct trace_reader;

enum read_status { READ_RECORD, READ_END, READ_DAMAGED };

/* Reads and checks a header alone. On failure, `error` says why. */
bool trace_read_header(int fd, struct trace_header *header, char error[TRACE_ERROR_SIZE]);

/* Takes over `fd`, also on failure. */
struct trace_reader *trace_reader_open(int fd, char error[TRACE_ERROR_SIZE]);
void trace_reader_close(struct trace_reader *reader);

/* Takes in what has been written since the last look. */
bool trace_reader_refresh(struct trace_reader *reader, char error[TRACE_ERROR_SIZE]);

const struct trace_header *trace_reader_header(const struct trace_reader *reader);

/* Whether the file is shorter than its header says. */
bool trace_reader_is_cut(const struct trace_reader *reader);

/* Whether a read since the last refresh failed because --keep had overwritten that position. */
bool trace_reader_is_overtaken(const struct trace_reader *reader);
int trace_reader_descriptor(const struct trace_reader *reader);

/* Closes its descriptor, and takes over `fd` of the same file. With -1 it must not be read. */
void trace_reader_swap_descriptor(struct trace_reader *reader, int fd);

/* Positions count record bytes from 0. */
uint64_t trace_reader_size(const struct trace_reader *reader);
uint64_t trace_reader_tell(const struct trace_reader *reader);
void trace_reader_seek(struct trace_reader *reader, uint64_t position);

/* The record's data is valid until the next call. */
enum read_status trace_reader_next(struct trace_reader *reader, struct record *record);

/* Quicker, but of an event it may give only the type and the time. */
enum read_status trace_reader_skim(struct trace_reader *reader, struct record *record);
