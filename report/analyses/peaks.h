/*
 * The most that a GPU can do in a second, at its highest clocks. Under load it often runs a tenth
 * below those, so no kernel quite reaches a peak.
 */
#pragma once

#include "report/input/catalog.h"

/* What does the arithmetic. Tensor cores' figures are for dense matrices. */
enum peak_unit {
    PEAK_FLOAT,
    PEAK_DOUBLE,
    PEAK_TENSOR_DOUBLE,
    PEAK_TENSOR_TF32,
    PEAK_TENSOR_HALF,      /* summed in floats */
    PEAK_TENSOR_HALF_SUMS, /* summed in halves */
    PEAK_TENSOR_BFLOAT,
    PEAK_TENSOR_FP8,
    PEAK_TENSOR_INT8,
    PEAK_UNITS,
};

/* 0 where the GPU has no such unit, its architecture is unknown, or the trace lacks its clocks. */
struct peaks {
    double operations[PEAK_UNITS]; /* a multiply-add is two */
    double memory_bytes;
};

/* `name` tells apart the models of one architecture, and may be NULL. */
struct peaks peaks_of(const struct record_device *device, const char *name);

static inline struct peaks peaks_of_gpu(const struct catalog *catalog, uint64_t ordinal)
{
    const struct record_device *device = catalog_device(catalog, ordinal);

    return peaks_of(device, catalog_string(catalog, device->name));
}
