/* Weighted stacks, for flame graphs. The weights of one kind add up to the report's total. */
#pragma once

#include "report/analyses/model.h"

enum weight { BY_BYTES, BY_COUNT, BY_MIGRATION, BY_GPU_TIME, BY_IDLE_TIME, WEIGHTS };

/* Ends with NULL. */
extern const char *const weight_names[WEIGHTS + 1];

/* A leaf is no frame of the stack: it is the kernel, the call or the state that the stack led to.
 */
enum flame_role { FLAME_USERS, FLAME_LIBRARY, FLAME_LEAF };

struct flame_frame {
    const char *label;
    enum flame_role role;
};

/* `frames` is outermost first. */
typedef void flame_visitor(void *context, const struct flame_frame *frames, size_t depth,
                           uint64_t weight);

void flames_each(const struct model *model, enum weight weight, flame_visitor *visit,
                 void *context);

/* How a kernel's time divides among stacks. The stack is NULL for the part that has none. */
typedef void launch_visitor(void *context, const struct stack *stack, uint64_t ns);

void flames_each_launch(const struct model *model, const struct kernel *kernel,
                        launch_visitor *visit, void *context);

/* The driver's and the C library's own frames would only make every flame taller. */
bool flames_keep(const struct stack *stack, const struct frame *frame);

/* What a thread with this stack is doing. NULL for host code, of which the stack says it all. */
const char *flames_activity_leaf(const struct stack *stack, enum activity activity);
