/* What the low nine bits of an instruction stand for. Any thread. */
#pragma once

#include <stdint.h>

enum sass_class {
    SASS_UNKNOWN,
    SASS_LOAD,
    SASS_STORE,
    SASS_ATOMIC,    /* gives the old value back */
    SASS_REDUCTION, /* an atomic that does not */
    SASS_COPY,      /* between global and shared memory, past the registers */
    SASS_TEXTURE,   /* and surfaces */
    SASS_FP64,
    SASS_FP32,
    SASS_FP16,
    SASS_WIDEN,      /* float to double */
    SASS_NARROW,     /* double to float */
    SASS_CONVERSION, /* any other, and rounding */
    SASS_INTEGER,    /* and logic */
    SASS_MOVE,       /* and selection, and reading special registers */
    SASS_UNIFORM,    /* done once for a warp */
    SASS_SPECIAL,    /* roots, reciprocals, exponentials, sines */
    SASS_TENSOR,
    SASS_SHUFFLE, /* and votes, and all else between a warp's threads */
    SASS_BARRIER,
    SASS_FENCE,
    SASS_BRANCH,
    SASS_CALL,
    SASS_RETURN,
    SASS_EXIT,
    SASS_CONTROL, /* reconvergence, waits, no-ops */
    SASS_CLASSES,
};

enum sass_space {
    SPACE_NONE,
    SPACE_GLOBAL,
    SPACE_LOCAL,
    SPACE_SHARED,
    SPACE_CONSTANT,
    SPACE_GENERIC, /* the address decides */
};

/* Where an instruction says how large its operands are. */
enum sass_sizing {
    SIZED_BY_OPCODE,
    SIZED_AS_ACCESS,
    SIZED_AS_ATOMIC,
    SIZED_AS_FLOAT_ATOMIC,
    SIZED_AS_ASYNC_COPY,
    SIZED_AS_256_BITS,
    SIZED_AS_CONVERSION,
    SIZED_AS_MATRICES,
    SIZED_BY_FORM, /* from here on, 64 bits or 32; only the newest GPUs have the choice */
    SIZED_BY_BIT_73,
    SIZED_BY_BIT_74,
    SIZED_BY_BIT_80,
};

struct opcode {
    const char *name;
    enum sass_class kind;
    /*
     * A letter for each operand, a capital for a pair of registers. It writes `d`, the uniform `u`,
     * and the predicates `p` and `q`. It reads `a`, `b` and `c`; `s` is a `b` that never moves, and
     * `r` one that is a register in every form. With a digit, or `*`, it may write that many
     * registers from `d` on, or all.
     */
    const char *operands;
    enum sass_sizing sizing;
    enum sass_space space;
};

/* `number` is the low twelve bits. NULL if it is not known. */
const struct opcode *opcodes_find(uint64_t architecture, unsigned number);
