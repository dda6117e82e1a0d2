/*
 * The registers of one warp, as far as they follow from a launch's shape and arguments. What a
 * kernel loads from memory is never known. One thread at a time.
 */
#pragma once

#include "common/trace/records.h"
#include "report/code/sass.h"

enum { WARP_LANES = 32, WARP_REGISTERS = 256, WARP_PREDICATES = 8 };

#define ALL_LANES UINT32_MAX
#define EACH_LANE(lane, lanes)                                                                     \
    for (unsigned(lane) = 0; (lane) < WARP_LANES; (lane)++)                                        \
        if ((lanes) >> (lane)&1)

/*
 * Each mask has a bit for each lane. A known value that is `relative` lacks a term that all lanes
 * share, such as an array's address, so only its differences between lanes are right.
 */
struct lane_values {
    uint64_t at[WARP_LANES];
    uint32_t known, relative;
};

struct lane_truths {
    uint32_t holds, known;
};

struct warp {
    uint64_t architecture;
    const struct record *launch; /* a RECORD_ARGUMENTS, whose bytes may be missing */
    uint64_t block[3], first_thread;
    /* The second of each pair is the uniform file. A register holds 32 bits. */
    struct lane_values registers[2][WARP_REGISTERS];
    struct lane_truths predicates[2][WARP_PREDICATES];
};

/* Of the register that these 8 bits name, and with `is_wide` of the next one too. */
struct lane_values warp_read(const struct warp *warp, bool is_uniform, uint64_t number,
                             bool is_wide);
void warp_write(struct warp *warp, bool is_uniform, struct sass_registers registers,
                const struct lane_values *values, uint32_t lanes);

/* `field` has 3 bits of a predicate's number, and then one that negates it. */
struct lane_truths warp_test(const struct warp *warp, bool is_uniform, uint64_t field);
void warp_set(struct warp *warp, bool is_uniform, uint64_t number, struct lane_truths truths,
              uint32_t lanes);

struct lane_values warp_same_in_all(uint64_t value, bool is_relative);

/* Whether all these lanes have the same value, even if it is not known which. */
bool warp_agrees(const struct lane_values *values, uint32_t lanes);

/* Up to 8 bytes of a bank of constant memory. */
struct lane_values warp_constant(const struct warp *warp, uint64_t bank, uint64_t offset,
                                 unsigned bytes);

/* A special register, such as threadIdx.x. */
struct lane_values warp_special(const struct warp *warp, uint64_t number);
