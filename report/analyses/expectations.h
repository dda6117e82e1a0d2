/*
 * What a kernel's shares must be, by its code, its arguments and the library call that launched it.
 * That tells apart kernels which always run in the same proportions.
 */
#pragma once

#include "report/analyses/blame.h"
#include "report/analyses/kernel_code.h"
#include "report/analyses/products.h"
#include "report/analyses/unmixing.h"

struct expectations {
    const struct kernel_code *code;
    const struct products *products;
    const struct blame *blame;
};

/* The unit that did a kernel's products, or GAUGES if they are not nearly all of its time. */
enum gauge expectations_product_unit(const struct expectations *from, const struct kernel *kernel);

/* Narrows those of the ranges of which something is known. */
void expectations_narrow(const struct expectations *from, const struct catalog *catalog,
                         const struct kernel *kernel, struct share_range shares[GAUGES]);
