/*
 * Where in Python a forward operator was called, kept so that its backward work can be given the
 * same frames and layer. Places are numbered from 1 and last for ever. Any thread.
 */
#pragma once

#include "collector/recording/thread.h"

#include <stddef.h>

/* Stands for backward work whose forward operator is not known. */
enum { FORWARD_UNKNOWN = 1, FORWARD_PLACE_BITS = 16 };

/* The calling thread is in an operator that will have a backward pass. Never 0. */
uint32_t forward_places_here(void);

/* Whether the calling thread is still where it last called that. */
bool forward_places_is_at_last(void);

/* The place whose backward work the calling thread is doing, or 0 if it is doing none. */
static inline uint32_t forward_places_running(void)
{
    return this_thread.find_forward_place ? this_thread.find_forward_place() : 0;
}

/* A frame that marks the joint, and then the place's own. If they do not fit, the outer ones. */
size_t forward_places_copy(uint32_t place, uint32_t *ids, size_t capacity);
uint32_t forward_places_layer(uint32_t place);
