/*
 * Source lines for sampled instructions. They are looked up in the process, where the GPU code
 * is, so that the trace can be reported on a machine without CUDA. Any thread.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Copies a module that has just been loaded, if it has line information. */
void cubins_keep(const void *cubin, size_t size);

/* The id of an instruction's definition. The first of a kernel also stores its line table. */
uint32_t cubins_instruction(uint64_t crc, const char *function, uint64_t offset);
