/*
 * Without CUPTI, finds the machine code in the images that the program loads. PTX and compressed
 * code stay unknown, but an image's header says whether it was compiled with -G. Any thread.
 */
#pragma once

#include <stdint.h>

/* The driver has just accepted the image, and given it this handle. NULL for one in a file. */
void images_note_load(uintptr_t handle, const void *image);

/* The program has asked a module or library for a kernel, or a library for its module. */
void images_note_kernel(uintptr_t handle, const char *name);
void images_note_module(uintptr_t library, uintptr_t module);
