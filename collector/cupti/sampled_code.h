/*
 * The code and source lines of sampled instructions. Lines are looked up in the process, where
 * CUPTI is, so that the trace can be reported on a machine without CUDA. Any thread.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Before cuprof registers its exit handler. */
void sampled_code_start(void);

/* For a module that has just been loaded. */
void sampled_code_keep(const void *cubin, size_t size);

/* The id of an instruction's definition. The first of a function also stores its code. */
uint32_t sampled_code_define(uint64_t crc, const char *function, uint64_t offset);
