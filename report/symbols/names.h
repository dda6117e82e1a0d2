/* C++ names, made readable. */
#pragma once

#include "report/util/arena.h"

/* Demangled, without return type, parameters or ABI namespaces. Anything else is copied. */
const char *names_demangle(struct arena *arena, const char *symbol);

/* For a table: a long name loses its namespaces, and then the end of its template arguments. */
const char *names_shorten(struct arena *arena, const char *name);

/* Without any template arguments, or the library's inner namespaces. */
const char *names_plain(struct arena *arena, const char *name);

const char *names_basename(const char *path);
