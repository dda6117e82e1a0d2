/* One instruction while a warp executes it. Private to the warp_*.c files that do so. */
#pragma once

#include "report/code/warp.h"

/* The low 9 bits of an instruction. Most have a twin for uniform registers, with UNIFORM added. */
enum {
    MOV = 0x02,
    R2P = 0x04,
    CS2R = 0x05,
    SEL = 0x07,
    ISETP = 0x0c,
    IADD3 = 0x10,
    LEA = 0x11,
    LOP3 = 0x12,
    IABS = 0x13,
    PRMT = 0x16,
    IMNMX = 0x17,
    SHF = 0x19,
    PLOP3 = 0x1c,
    IMAD = 0x24,
    IMAD_WIDE = 0x25,
    IMAD_HI = 0x27,
    HFMA2 = 0x31,
    IADD = 0x35, /* before sm_100, another HFMA2 */
    VIADD = 0x36,
    I2FP = 0x45,
    VIADDMNMX = 0x46,
    VIMNMX = 0x48,
    UI2F = 0x5a,
    UNIFORM = 0x80,
    UIADD3_WIDE = 0x97,
    ULDC = 0xb9,
    R2UR = 0xca,
    F2I = 0x105,
    I2F = 0x106,
    MUFU = 0x108,
    F2I_WIDE = 0x111,
    I2F_WIDE = 0x112,
    S2R = 0x119,
    LDC = 0x182,
    SHFL = 0x189,
    LDCU = 0x1ac,
    OLD_R2UR = 0x1c2,
    S2UR = 0x1c3,
};

/* The sources of an instruction, and what it gives. */
struct operation {
    struct warp *warp;
    const struct sass_instruction *instruction;
    unsigned opcode;
    bool is_uniform, is_wide;
    uint32_t lanes;
    struct lane_values a, b, c, result;
    bool negates_b, negates_c;
};

#define BITS(first, count) sass_bits(op->instruction, first, count)
#define BIT(at) (BITS(at, 1) != 0)

static inline uint32_t exact(const struct lane_values *values)
{
    return values->known & ~values->relative;
}

static inline struct lane_truths test(const struct operation *op, unsigned field)
{
    return warp_test(op->warp, op->is_uniform, BITS(field, 4));
}

static inline void set(const struct operation *op, unsigned field, struct lane_truths truths)
{
    warp_set(op->warp, op->is_uniform, BITS(field, 3), truths, op->lanes);
}

static inline uint64_t extend(uint64_t value, unsigned bits, bool is_signed)
{
    value <<= 64 - bits;
    return is_signed ? (uint64_t)((int64_t)value >> (64 - bits)) : value >> (64 - bits);
}

/* The result depends on this source. Only a linear dependence keeps relative values right. */
static inline void depend(struct operation *op, const struct lane_values *source, bool is_linear)
{
    op->result.known &= is_linear ? source->known : exact(source);
    op->result.relative |= source->relative;
}
