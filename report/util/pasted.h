/* Text that people have typed, or pasted from a web page or a word processor. */
#pragma once

#include "report/util/arena.h"

#include <stdbool.h>

/*
 * With plain spaces, dashes and quotes for typographic ones, and without invisible characters.
 * Text that is not UTF-8 is copied as it is.
 */
char *pasted_as_typed(struct arena *arena, const char *text);

bool pasted_is_utf8(const char *text);
