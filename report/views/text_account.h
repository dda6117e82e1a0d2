/* The account and the hints about leading kernels, on a terminal. */
#pragma once

#include "report/views/views.h"

void text_account(const struct view *view, const struct profile *profile, const char *whose);

/* They follow the account, unless findings do: those must not be pushed off the first screen. */
void text_hints(const struct view *view, const struct profile *profile, bool stand_apart);

/* The frame's line of source, if it is known. */
void text_source(const struct view *view, size_t indent, const struct replay *replay,
                 const struct frame *frame);
