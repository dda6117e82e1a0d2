/* The GPUs that the process can see. */
#pragma once

#include "common/trace/records.h"

enum { DEVICE_UUID_SIZE = 16 };

/* During start-up. Fills in the record's name and uuid, and writes it. */
void devices_describe(struct record_device *device, const char *name,
                      const unsigned char uuid[DEVICE_UUID_SIZE]);

/* In hexadecimal, with no dashes. */
const char *devices_uuid(uint32_t ordinal);

/* A GPU is used once the program has had a context on it. Any thread. */
void devices_note_use(uint32_t ordinal);
bool devices_is_used(uint32_t ordinal);

/* Whether this process is the one on this host that may sample the GPU. Any thread. */
bool devices_claim_sampling(uint32_t ordinal);
