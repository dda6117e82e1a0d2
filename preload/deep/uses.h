/* --deep: which blocks each kernel's arguments and each copy point into. Any thread. */
#pragma once

#include <stdint.h>

void deep_track(uint64_t address, uint64_t bytes);
void deep_untrack(uint64_t address);

/* Records a use of the block that holds `address`, if there is one. Nothing else is recorded. */
void deep_use(uint64_t address);

/* Records work that may use any block. */
void deep_use_unknown(void);

/* After a launch has succeeded, with the arguments in either of the forms that the driver takes. */
void deep_use_arguments(void *function, void **parameters, void **extra);
