/*
 * What an instruction does to a warp's registers. It knows those that compilers use for indexes,
 * addresses and bounds; the results of any other are unknown. One thread at a time.
 */
#pragma once

#include "report/code/warp.h"

/* The lanes whose guard lets the instruction take effect. */
struct lane_truths warp_guard(const struct warp *warp, const struct sass_instruction *instruction);

/* Of a load, store or atomic, or the global side of a copy. */
struct lane_values warp_addresses(const struct warp *warp,
                                  const struct sass_instruction *instruction);

/* For any instruction but a branch, call, return or exit. */
void warp_execute(struct warp *warp, const struct sass_instruction *instruction, uint32_t lanes);
