/*
 * Gives each string, stack, launch shape and the like an id, and writes its definition once.
 * Any thread. Id 0 means that the definition could not be stored; the next use tries again.
 * Threads that race may each write the definition, but they all get the same id.
 */
#pragma once

#include "common/trace/records.h"

/* For definitions that are costly to build: look up a hash of what they are made from first. */
uint32_t intern_find(uint64_t key);
uint32_t intern_add(uint64_t key, struct record *definition);

/* Overwrites the definition's id field. */
uint32_t intern_record(struct record *definition);
uint32_t intern_string(const char *text);

/* These return 0 for what is not interned yet. */
uint32_t intern_find_record(struct record *definition);
uint32_t intern_find_string(const char *text);
