/*
 * What the driver says of the handle that a launch takes, which is either a function or a
 * context-free kernel. Any thread.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* NULL if the driver is too old to say. */
const char *functions_symbol(void *handle, bool *is_function);

/* `offset` is where the bytes lie among all of the kernel's arguments. */
typedef void (*argument_visitor)(void *context, size_t offset, const void *bytes, size_t size);

/*
 * After a launch has succeeded, with its arguments in either of the forms that the driver takes.
 * Returns false if the driver is too old to give their sizes.
 */
bool functions_visit_arguments(void *handle, void **parameters, void **extra,
                               argument_visitor visit, void *context);
