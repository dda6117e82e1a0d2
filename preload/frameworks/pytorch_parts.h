/*
 * The parts of PyTorch's adapter that read its structures. They start as torch is imported, on the
 * thread that imports it, and only for a version whose layouts are known.
 */
#pragma once

#include <stdbool.h>

bool pytorch_autograd_start(void *library);
bool pytorch_labels_start(void *library, const char *package_folder, bool marks_steps);
void pytorch_weights_start(int minor_version);

/* On a thread that is about to allocate or free a tensor. It leaves errno alone. */
void pytorch_autograd_before_tensor(void);

/* Says in the trace, once, whether these parts run. */
void pytorch_disclose(void);
