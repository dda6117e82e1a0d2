/*
 * Follows each context's limit on the stack. The driver raises it, with no call to show for that,
 * at the first launch of a kernel that needs more. Any thread.
 */
#pragma once

#include <stdint.h>

/* Records a limit if that of the current context has grown. */
void stack_limit_check(void);

/* The program has set the limit of the context with this id. */
void stack_limit_note(uint64_t context, uint64_t value);
