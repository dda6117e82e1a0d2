/*
 * What the sampler records before the first CUDA call. It waits in memory, so that a program that
 * never uses CUDA leaves no file. One thread writes, and one other hands it over.
 */
#pragma once

#include "common/trace/writer.h"

/* These fail once it is full or handed over. */
bool prelude_write(const struct record *record);
uint32_t prelude_define(struct record *definition);

/* Before any other record. The trace then gives each definition the id that it had here. */
void prelude_hand_over(struct trace_writer *writer);

/* A child keeps the definitions, since it inherits their ids, but the events are its parent's. */
void prelude_after_fork(void);
