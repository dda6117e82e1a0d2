/* Whose code a frame is: the user's, or that of something the user only calls. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum owner {
    OWNER_USER,
    OWNER_CUDA,      /* the driver, the runtime and nvcc's launch stubs */
    OWNER_SYSTEM,    /* the C and C++ libraries, the interpreter */
    OWNER_TEMPLATES, /* Thrust, CUB, Kokkos and the like, which act for the user */
    OWNER_FRAMEWORK, /* PyTorch, CuPy, JAX: they act for the user, from pools of their own */
    OWNER_LIBRARY,   /* cuBLAS and the like, which allocate for themselves */
};

struct frame {
    const char *function, *file, *module; /* each NULL when unknown */
    uint64_t offset;
    uint32_t line;
    bool is_inlined, is_script;
    bool is_mine; /* --mine names it */
    enum owner owner;
    const char *owner_name; /* of a framework or a library */
};

/* By the module's path alone. */
enum owner owners_of_module(const char *path, const char **name);

/* Fills in a frame's owner as far as the frame itself tells. */
void owners_identify(struct frame *frame);

/* Corrects the owners of identified frames by their callers and callees. Innermost first. */
void owners_assign(struct frame *frames, size_t depth);

/* Whether a native frame's own file or name makes it a library's, whichever module it is in. */
bool owners_is_from_headers(const struct frame *frame);

/* The installed Python package that a frame is in. `start` is NULL if there is none. */
struct package_name {
    const char *start;
    size_t length;
};

struct package_name owners_package_of(const struct frame *frame);

/* The compiler whose autotuner this frame is, or NULL. */
const char *owners_tuner(const struct frame *frame);

bool owners_is_import(const struct frame *frame);

/* Whether this native frame is the Python interpreter running bytecode. */
bool owners_is_interpreter(const struct frame *frame);
