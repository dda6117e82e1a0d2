/* --pool-fill: gives a block known contents before the program sees it. Any thread. */
#pragma once

#include "preload/pool/pool.h"

void fill_block(const struct pool_block *block, bool is_reused);
