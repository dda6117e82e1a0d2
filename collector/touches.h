/*
 * Evidence of who touches the managed blocks of each allocation site, gathered from
 * unified-memory records as they arrive. Sites are stack ids. Any thread.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Returns whether the block is being watched. Only sites that have freed a block are. */
bool touches_watch(uint32_t site, uint64_t address, uint64_t bytes);

/* The block has gone back to the driver. */
void touches_release(uint32_t site, uint64_t address);

/* True once whole lives of the site's blocks have shown GPU faults and no sign of the host. */
bool touches_is_gpu_only(uint32_t site);

void touches_observe(bool by_host, uint64_t address, uint64_t bytes, uint64_t time);

/* Every record from before `time` has been observed. */
void touches_settle(uint64_t time);

/* Records have stopped coming, or some were lost: no evidence is to be trusted from now on. */
void touches_distrust(void);
