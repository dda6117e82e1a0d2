/* NVTX ranges that one thread starts and any may end. Any number may be open. Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The newest open one encloses every thread's work. Both fields are 0 if none is open. */
struct enclosing_range {
    uint64_t token;
    uint32_t scope;
};

/* `domain` is NULL or a string that lives for ever. Returns the range's token, never 0. */
uint64_t started_ranges_start(const char *domain, const char *name);
void started_ranges_end(uint64_t token);

struct enclosing_range started_ranges_newest(void);
bool started_ranges_is_open(uint64_t token);

/* Changes whenever one ends, and costs less than asking about a token. */
uint64_t started_ranges_ended(void);

/* When the recorder has opened: records those that started earlier. */
void started_ranges_catch_up(void);
void started_ranges_after_fork(void);
