#pragma once

#include <stddef.h>
#include <stdint.h>

struct c10_device {
    int8_t type, index;
};

void c10_usage(
    void *address, int64_t bytes, size_t allocated, size_t reserved,
    struct c10_device device) __asm__("_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE");
void c10_shortage(
    int64_t bytes, size_t allocated, size_t reserved,
    struct c10_device device) __asm__("_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE");
