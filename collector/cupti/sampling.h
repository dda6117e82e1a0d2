/* PC sampling of every context, at level 3. Any thread. */
#pragma once

#include "collector/cupti/library.h"

void sampling_start(CUpti_SubscriberHandle subscriber);
void sampling_on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource);

/* Records the samples that CUPTI has decoded so far. */
void sampling_drain(void);
void sampling_stop(void);
