/* One process's timelines, gathered in a second reading of its trace. pictures.js draws them. */
#pragma once

#include "report/views/page/dictionary.h"

struct picture;

/* Its memory is bounded by `limits`, whatever the run's length. NULL if there is nothing to draw.
 */
struct picture *picture_take(struct arena *arena, struct profile *profile,
                             const struct page_limits *limits);

/* The typical step that it shows. Empty if there is none. */
struct interval picture_step(const struct picture *picture);

/* Within the page's limits, which may have shrunk since. */
void picture_write(struct page *page, struct json *json, const struct picture *picture);
