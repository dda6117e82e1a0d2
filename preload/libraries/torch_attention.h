/*
 * PyTorch's own fused attention, which calls no library. Its CUDA half imports these operators from
 * its other half, and a stand-in reads their tensors' sizes through PyTorch's stable C interface.
 */
#pragma once

#include "collector/stacks/imports.h"

/* Whether this is such an import. It is quick for any other. */
bool torch_attention_is_imported(const struct import *import);

/* The stand-in for the operator at this address, or 0 if it can have none. */
uintptr_t torch_attention_bind(const struct import *import, uintptr_t address);
