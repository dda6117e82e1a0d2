/*
 * Joins a graph's kernels to the library calls that they were captured from. CUPTI tells of each
 * node as it is made or copied, and gives a kernel's record the id of its node. Any thread.
 */
#pragma once

#include "collector/cupti/library.h"

/* For CUPTI's callbacks about nodes. */
void graph_products_on_node(CUpti_CallbackId id, const CUpti_GraphData *node);

/* The graph's nodes now do another graph's work, which may have other shapes. */
void graph_products_on_update(CUgraphExec executable);

/* A product is being captured in a run that does not time nodes. */
void graph_products_note_unseen(void);

/* As an origin's `product`, for a kernel whose graph was launched at `time`. */
uint32_t graph_products_find(uint32_t graph, uint64_t node, uint64_t time);
