/* Where the bytes at an address are. Any thread. */
#pragma once

#include <stdint.h>

enum memory_place { ON_HOST, PINNED, ON_DEVICE, ELSEWHERE };

enum memory_place place_of(uint64_t address, int *device);
