/*
 * Interns the things of which a long run can make any number. Past a limit, new ones share a
 * coarser definition, so that neither the trace's definitions nor a reader's memory grow. Any
 * thread.
 */
#pragma once

#include "common/trace/records.h"

/* A name that the program chose for a range, an allocation or the like. */
uint32_t bounded_name(const char *name);

uint32_t bounded_scope(struct record *scope);
uint32_t bounded_shape(struct record *shape);
uint32_t bounded_queue(struct record *queue);
