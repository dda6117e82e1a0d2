/* The stack of a finding about a kernel: a line inside it, above the line that launched it. */
#pragma once

#include "report/analyses/model.h"

/* The launch's stack that accounts for most of the kernel's time. It has no frames if none is
 * known.
 */
const struct stack *kernel_launch_stack(const struct model *model, const struct kernel *kernel);

/*
 * `inside` comes from inlined_frames, and may be NULL or empty. The result's line is the innermost
 * of the user's own: inside the kernel if there is one, and else the launch's.
 */
const struct stack *kernel_line_stack(const struct model *model, const struct kernel *kernel,
                                      const struct frames *inside);

/* The same for the instruction at this index of the kernel's code, which the trace must hold. */
const struct stack *kernel_instruction_stack(const struct model *model, const struct kernel *kernel,
                                             uint32_t index);
