/* Tells a user's native code in a Python process from that of installed packages. Any thread. */
#pragma once

#include <stdbool.h>

/*
 * Whether code that may be the user's lies between the interpreter and the caller. It unwinds the
 * stack. In doubt it says yes.
 */
bool own_code_is_calling(void);
