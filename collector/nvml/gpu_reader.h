/* Turns what NVML says of each GPU into records. One thread, once NVML is open. */
#pragma once

#include <stdint.h>

/*
 * Takes the readings that are due, and returns the time at which the next is. The first call for a
 * GPU finds it, or writes a note that says why not.
 */
uint64_t gpu_reader_read(uint32_t ordinal);

/* Reads the energy that has been used since the last reading. */
void gpu_reader_finish(uint32_t ordinal);

/* Writes the records of the last of those calls, and must follow each. It does not call NVML. */
void gpu_reader_write(void);
