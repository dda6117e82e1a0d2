/*
 * Evidence of who touches the managed blocks of each allocating stack, gathered from
 * unified-memory records as they arrive. Any thread.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Returns whether the block is being watched. Only stacks that have freed a block are. */
bool managed_access_watch(uint32_t stack, uint64_t address, uint64_t bytes);

/* The block has gone back to the driver. */
void managed_access_release(uint32_t stack, uint64_t address);

/* True once whole lives of the stack's blocks have shown GPU faults and no sign of the host. */
bool managed_access_is_gpu_only(uint32_t stack);

void managed_access_observe(bool by_host, uint64_t address, uint64_t bytes, uint64_t time);

/* Every record from before `time` has been observed. */
void managed_access_settle(uint64_t time);

/* Records have stopped coming, or some were lost: no evidence is to be trusted from now on. */
void managed_access_distrust(void);
