/*
 * The calling thread's Python frames, read without linking Python and without the GIL.
 *
 * A thread that is in a CUDA call is not running bytecode, so its own frames stand still, and
 * they keep their code objects and names alive. Nothing is written and no reference is taken.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Once, before python_frames. Does nothing where there is no interpreter. */
void python_attach(void);

/* Script frame ids, innermost first. Any thread. */
size_t python_frames(uint32_t *ids, size_t capacity);
