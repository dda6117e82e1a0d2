/*
 * Python's frames, read without linking Python and without the GIL. Nothing is written, and no
 * reference is taken.
 *
 * A thread that is in a CUDA call is not running bytecode, so its own frames stand still and keep
 * their code alive. Another thread's do not, so every read of those is checked.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PYTHON_MOST_FRAMES = 48 };

/* Whether the process has an interpreter whose frames can be read. */
bool python_is_present(void);

/* The interpreter's state for the calling thread, or NULL. */
const void *python_this_thread(void);

/*
 * The calling thread's script frame ids, innermost first. `capacity` is from 17 to
 * PYTHON_MOST_FRAMES. They are fleeting if one is generated code, which may be freed and leave its
 * signature to other code. Any thread.
 */
size_t python_frames(uint32_t *ids, size_t capacity, bool *is_fleeting);

/* Only those inside the innermost call of a function with this name, if there is one. */
size_t python_frames_until(const char *function, uint32_t *ids, size_t capacity, bool *is_fleeting);

/* Differs between any two places, or layers, in the calling thread's code. 0 if it runs none. */
uint64_t python_signature(void);

/* The id of the innermost layer of a model that the calling thread is in, or 0. */
uint32_t python_layer(void);

/* Whether `match` accepts the file of one of the calling thread's frames, innermost first. */
bool python_find_file(bool (*match)(const char *file, void *argument), void *argument);
bool python_file_ends_with(const char *file, const char *ending);

/* Whether one of the calling thread's frames is in a file whose name ends like this. */
bool python_is_in_file(const char *ending);

/* This and the next are for the one thread that uses foreign_memory.h. */
const void *python_first_thread(void);

/* `root` keeps the outermost frame. A reading that ends elsewhere may be torn, and is repeated. */
size_t python_frames_of(const void *thread, uintptr_t *root, uint32_t *ids, size_t capacity);

/* Whether it has a frame of this function, or with NULL of any, in a file whose name ends so. */
bool python_thread_runs(const void *thread, const char *ending, const char *function);
