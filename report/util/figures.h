/* Numbers as people read them. */
#pragma once

#include <stdint.h>

/* How a value is shown. */
enum unit {
    AS_TEXT,
    AS_COUNT,
    AS_ID,
    AS_BYTES,
    AS_TIME,
    AS_SHARE,
    AS_RATE,
    AS_REAL,
    AS_FLAG,
    AS_STACK
};

/* Returned by value, so that several can be arguments of one printf. */
struct figure {
    char text[32];
};

struct figure figure_count(uint64_t count);
struct figure figure_bytes(uint64_t bytes);
/* With no unit: it has that of the whole. */
struct figure figure_part_of_bytes(uint64_t part, uint64_t whole);
struct figure figure_time(uint64_t ns);
struct figure figure_share(double fraction);
struct figure figure_rate(double bytes_per_second);

#define COUNT(count) figure_count(count).text
#define BYTES(bytes) figure_bytes(bytes).text
#define TIME(ns) figure_time(ns).text
#define SHARE(part, whole) figure_share(ratio(part, whole)).text
#define PLURAL(count) ((count) == 1 ? "" : "s")

static inline double ratio(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

/* `value * part / whole`, without overflow on the way. */
static inline uint64_t scaled(uint64_t value, uint64_t part, uint64_t whole)
{
    __extension__ typedef unsigned __int128 wide;

    return whole ? (uint64_t)((wide)value * part / whole) : 0;
}

static inline uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t distance(uint64_t a, uint64_t b)
{
    return larger(a, b) - smaller(a, b);
}

/* For qsort: puts larger numbers first. */
static inline int descending(uint64_t a, uint64_t b)
{
    return (a < b) - (a > b);
}

/* A comparison for qsort of uint64_t, smallest first. */
static inline int ascending(const void *left, const void *right)
{
    return descending(*(const uint64_t *)right, *(const uint64_t *)left);
}
