/*
 * Where profiles that are still being read wait outside memory: each as a digest, like that of
 * --keep, in one nameless file. Any thread, each with places of its own.
 */
#pragma once

#include "report/runs/profile.h"

#include <stdio.h>

struct shelf {
    FILE *file; /* NULL if there is none, and then nothing can be put on it */
    _Atomic uint64_t end;
};

struct shelf_place {
    uint64_t offset, size, room; /* the size is 0 while it holds nothing */
    uint64_t position;           /* how far its trace has been read */
};

void shelf_open(struct shelf *shelf);
void shelf_close(struct shelf *shelf);

/* The profile must not have finished. If this fails, the place holds nothing. */
void shelf_put(struct shelf *shelf, struct shelf_place *place, struct profile *profile);

/* Gives a profile that has read nothing what was put there. Its next update goes on from that. */
bool shelf_take(const struct shelf *shelf, const struct shelf_place *place,
                struct profile *profile);
