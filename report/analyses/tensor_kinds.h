/*
 * What tensors are for, and in which layer. A tensor starts as the kind that its stack suggests.
 * Later events may show that it is another, and then the figures of the peak are put right too.
 */
#pragma once

#include "report/analyses/analysis.h"

enum tensor_kind {
    TENSOR_OTHER,
    TENSOR_WEIGHTS,
    TENSOR_GRADIENTS,
    TENSOR_OPTIMIZER,
    TENSOR_ACTIVATIONS,
    TENSOR_TEMPORARIES, /* made and freed within one backward pass, or one step of the optimizer */
    TENSOR_KINDS,
};

extern const char *const tensor_kind_names[TENSOR_KINDS];

/* Of one live tensor. */
struct tensor_purpose {
    uint64_t bytes;
    uint64_t serial; /* counts the tensors made, from 1 */
    uint64_t layer;  /* its index, or 0 */
    enum tensor_kind kind;
};

struct kind_bytes {
    uint64_t of[TENSOR_KINDS];
};

struct layer_memory {
    struct kind_bytes live, at_peak, at_failure;
    uint64_t peak_seen; /* `at_peak` holds for the peak with this number */
};

struct tensor_kinds {
    uint64_t made, made_by_end[PHASES]; /* the latter as each phase last ended */
    uint64_t peaks, made_by_peak;
    SIDE_TABLE(struct layer_memory) by_layer; /* without the layers inside; 0 is for no layer */
    SIDE_TABLE(enum tensor_kind) by_stack;    /* plus 1 */

    /* Once finished: with the layers inside, and at 0 all. */
    SIDE_TABLE(struct layer_memory) totals;
};

struct tensor_purpose tensor_kinds_add(struct tensor_kinds *kinds, struct arena *arena,
                                       const struct stack *stack, uint64_t bytes);
void tensor_kinds_drop(struct tensor_kinds *kinds, struct arena *arena,
                       struct tensor_purpose *purpose);
void tensor_kinds_on_weight(struct tensor_kinds *kinds, struct arena *arena,
                            struct tensor_purpose *purpose, const struct layer *layer);
void tensor_kinds_on_peak(struct tensor_kinds *kinds);
void tensor_kinds_on_end(struct tensor_kinds *kinds, enum model_phase phase);

/* The first starts the count of a failure, and the second adds a tensor that was live then. */
void tensor_kinds_on_failure(struct tensor_kinds *kinds);
void tensor_kinds_count_at_failure(struct tensor_kinds *kinds,
                                   const struct tensor_purpose *purpose);

void tensor_kinds_finish(struct tensor_kinds *kinds, struct replay *replay);

/* Each carries fields of the open record: a `tensor`, `standing_tensors` and `tensors`. */
void tensor_kinds_carry_purpose(struct carry *carry, struct tensor_kinds *kinds,
                                struct replay *replay, struct tensor_purpose *purpose);
void tensor_kinds_carry_standing(struct carry *carry, struct tensor_kinds *kinds);
void tensor_kinds_carry(struct carry *carry, struct tensor_kinds *kinds);

uint64_t kind_bytes_total(const struct kind_bytes *bytes);

/*
 * Those that matter, largest first, in their total's unit: "24 activations, 3.4 optimizer". Empty
 * if kinds were not measured, or tell nothing.
 */
const char *kind_bytes_words(struct arena *arena, const struct replay *replay,
                             const struct kind_bytes *bytes);
