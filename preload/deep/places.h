/* Where the bytes at an address are. Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum memory_place { ON_HOST, PINNED, ON_DEVICE, ELSEWHERE };

enum memory_place place_of(uint64_t address, int *device);

/* An address that several steps of one call ask about. All but the address starts as zero. */
struct copy_end {
    uint64_t address;
    enum memory_place place;
    int device;
    bool is_placed;
};

/* As cache_range_is_valid. What the pool says of the place is kept. */
bool place_holds(struct copy_end *end, uint64_t bytes);

/* Fills in the place and the device, unless they are known. */
enum memory_place place_of_end(struct copy_end *end);
