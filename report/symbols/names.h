/* C++ names, made readable. */
#pragma once

#include "report/util/arena.h"

/* Demangled, without return type, parameters or ABI namespaces. Anything else is copied. */
const char *names_demangle(struct arena *arena, const char *symbol);

/* For a table: a long name loses its namespaces, and then the end of its template arguments. */
const char *names_shorten(struct arena *arena, const char *name);

/* A label in `width` bytes or fewer, if a less useful part can go; otherwise the label itself. */
const char *names_fit(struct arena *arena, const char *label, size_t width);

/* Without any template arguments, or the library's inner namespaces. */
const char *names_plain(struct arena *arena, const char *name);

/* As that, and a lambda as "step::lambda#2". Empty for one whose name does not say whose it is. */
const char *names_function(struct arena *arena, const char *name);

const char *names_basename(const char *path);
