/*
 * What is known of a library's plans and descriptors, which cannot be asked afterwards. Any thread.
 * What could not be kept is not found, and the calls that use it go unrecorded.
 */
#pragma once

#include "preload/libraries/product.h"

/* `library` tells apart the copies of one whose handles are small numbers, and is otherwise 0. */
struct plan_key {
    uintptr_t library, handle;
};

/* If there is none, `product` is all zero. */
bool plans_find(struct plan_key key, struct product_arguments *product);

void plans_keep(struct plan_key key, const struct product_arguments *product);
void plans_forget(struct plan_key key);
