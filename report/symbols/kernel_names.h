/* Names that tell kernels apart, where a library runs everything through a few templates. */
#pragma once

#include "report/util/arena.h"

/* Of a demangled name: the functor that such a template runs, or else the name shortened. */
const char *kernel_names_shorten(struct arena *arena, const char *name);

/* The routine of a kernel that a compiler made from an OpenACC or OpenMP region; otherwise NULL. */
const char *kernel_names_routine(struct arena *arena, const char *name);

/* The first word of `name` that is not at the same place in `other`, or NULL. */
const char *kernel_names_difference(struct arena *arena, const char *name, const char *other);
