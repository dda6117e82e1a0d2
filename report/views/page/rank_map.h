/* Every rank against time, from the ranks' summaries alone. ranks.js draws it. */
#pragma once

#include "report/views/page/dictionary.h"

/* Why the job's report singles this rank out, or NULL. */
const char *rank_map_reason(const struct job *job, const struct rank *rank);

/* Nothing, unless several processes have worked. */
void rank_map_write(struct page *page, struct json *json, const struct job *job);
