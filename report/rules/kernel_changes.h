/* The frame of a rule that proposes a change to some instructions of a sampled kernel. */
#pragma once

#include "report/rules/kernel_limits.h"
#include "report/rules/rule.h"

struct kernel_change {
    const struct kernel_blame *blame;
    struct arena *scratch;
    struct instruction_change *at; /* for each instruction */
    uint32_t worst;                /* the most wasteful instruction of the most wasteful line */
};

struct kernel_rule {
    /* Fills in `at`, and returns the largest share of the kernel's time that the cause explains. */
    double (*propose)(const struct model *model, struct kernel_change *change);

    /* Gives a finding with only its words. The place is added to the evidence. */
    struct finding (*describe)(const struct model *model, const struct kernel_change *change);

    double least_gain; /* of the kernel's time. Below it, the estimate's error is as large */
};

#define USUAL_LEAST_GAIN 0.25

/* Adds a finding for each of the user's kernels that the change would make much faster. */
void kernel_changes_apply(struct verdict *verdict, const struct model *model,
                          const struct kernel_rule *rule);

/* What mended accesses gain in the banks. Passes cost little until they keep those busy. */
double kernel_changes_banks_gain(const struct model *model, const struct kernel_change *change);
