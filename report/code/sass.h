/*
 * Decodes the machine code of sm_70 and later, whose instructions all have 128 bits. NVIDIA does
 * not publish the encoding, so tests/reading/test_sass.py holds it against nvdisasm. Any thread.
 */
#pragma once

#include "report/code/opcodes.h"

#include <stdbool.h>

enum { SASS_SIZE = 16, SASS_TRUE = 7, SASS_ZERO = 255, SASS_STACK_POINTER = 1 };

struct sass_registers {
    uint8_t first, count; /* none for the zero register */
};

struct sass_instruction {
    uint64_t words[2];
    const char *name; /* as nvdisasm has it, up to the first dot; NULL if unknown */
    enum sass_class kind;
    enum sass_space space; /* of a load, store, atomic or reduction */
    uint8_t bytes;         /* that each thread moves; 0 if unknown */
    bool is_volatile;      /* a load that sees what other blocks have written */
    bool minds_time;       /* it reads a clock, or sleeps */

    uint8_t predicate; /* that guards it, or SASS_TRUE */
    bool is_negated;
    bool is_conditional; /* by that or, for a branch, call or exit, by an operand */

    /*
     * Ordinary registers, by the operand's place; for an access, the address and then the data. Of
     * textures and tensor cores, `writes` is the most that it may write, and `reads` is not known.
     * An access of 32 bytes has a second run of registers, which is left out.
     */
    struct sass_registers writes, reads[3];
    struct sass_registers writes_uniform;
    uint8_t writes_predicates; /* a bit for each; the uniform ones, if it is SASS_UNIFORM */

    /* A bit for each of six scoreboards, which count until a result is written or sources read. */
    uint8_t sets_on_write, sets_on_read, waits_for;
    uint8_t stall_cycles; /* before the warp's next instruction */

    bool has_target; /* not if it is in a register, or left to the linker */
    uint32_t target; /* of a branch or call: an index among the function's instructions */
};

static inline bool sass_is_jump(const struct sass_instruction *instruction)
{
    return instruction->kind >= SASS_BRANCH && instruction->kind <= SASS_EXIT;
}

/* `architecture` is 90 for sm_90. */
bool sass_knows(uint64_t architecture);

/* Decodes the instruction at `index` of a function that has `count`. */
struct sass_instruction sass_decode(uint64_t architecture, const uint8_t *code, uint32_t index,
                                    uint32_t count);

/* At most 64 bits, counted from the lowest of the first word. */
uint64_t sass_bits(const struct sass_instruction *instruction, unsigned first, unsigned count);
