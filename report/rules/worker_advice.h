/* What host-bound says of a DataLoader whose workers were sampled. */
#pragma once

#include "report/analyses/model.h"

/* A sentence to follow the finding's evidence. `is_once` is for a wait outside the main loop. */
const char *worker_advice_evidence(const struct model *model, bool is_once);

/* The GPU waited `waited_ns` for batches, and the loop took `rest_ns` besides; 0 if not known. */
const char *worker_advice(const struct model *model, bool is_once, uint64_t waited_ns,
                          uint64_t rest_ns);
