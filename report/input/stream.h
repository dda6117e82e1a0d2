/*
 * A trace's events in time order, in memory that does not grow with its length.
 *
 * GPU records reach the file late and out of order. A first pass reads the definitions and notes,
 * for each stretch of the file, the earliest time still to come. A second pass then holds events
 * in a sorter only until nothing earlier can follow. Those that are very late, such as a kernel
 * that ran for minutes and all that CUPTI held behind it, are fetched when their time comes.
 */
#pragma once

#include "common/trace/reader.h"
#include "report/input/catalog.h"

typedef void stream_visitor(void *context, const struct record *event);

/*
 * Visits everything from the reader's position to the end. Returns NULL, or what was damaged;
 * the events before the damage are still visited, and the reader stays there.
 */
const char *stream_replay(struct trace_reader *reader, struct catalog *catalog,
                          stream_visitor *visit, void *context, uint64_t *events);
