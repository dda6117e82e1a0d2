/* --deep: follows hashed bytes between host and device, and charges repeats to their lines. */
#pragma once

#include "common/trace/records.h"

struct model;
struct contents;

void contents_on_hash(struct model *model, const struct record_hash *event);
void contents_free(struct contents *contents);
