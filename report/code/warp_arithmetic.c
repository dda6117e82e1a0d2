#include "report/code/warp_arithmetic.h"

#include <math.h>
#include <string.h>

/* The upper half of a longer sum takes in carries, and there a negation only inverts. */
void warp_add(struct operation *op, struct term first, struct term second, struct term third,
              bool is_wide)
{
    __extension__ typedef unsigned __int128 sum_type;
    const struct term terms[] = {first, second, third};
    bool has_carries = op->opcode != VIADD && op->opcode != VIADDMNMX;
    bool is_upper = has_carries && BIT(74), has_two = op->opcode == IADD3;
    const struct lane_truths none = {0, ALL_LANES};
    struct lane_truths in[] = {is_upper ? test(op, 87) : none,
                               is_upper && has_two ? test(op, 77) : none};
    uint32_t out[2] = {0};
    uint64_t mask = is_wide ? UINT64_MAX : UINT32_MAX;

    op->result.known &= in[0].known & in[1].known;
    for (size_t i = 0; i < 3 && terms[i].values; i++)
        depend(op, terms[i].values, true);
    EACH_LANE(lane, op->result.known)
    {
        sum_type sum = (in[0].holds >> lane & 1) + (in[1].holds >> lane & 1);

        for (size_t i = 0; i < 3 && terms[i].values; i++)
            sum += terms[i].is_negated ? (sum_type)(~terms[i].values->at[lane] & mask) + !is_upper
                                       : terms[i].values->at[lane] & mask;
        op->result.at[lane] = (uint64_t)sum;
        sum >>= is_wide ? 64 : 32;
        out[0] |= (uint32_t)(sum >= 1) << lane;
        out[1] |= (uint32_t)(sum >= 2) << lane;
    }
    if (has_carries)
        set(op, 81, (struct lane_truths){out[0], op->result.known});
    if (has_two)
        set(op, 84, (struct lane_truths){out[1], op->result.known});
}

void warp_multiply_and_add(struct operation *op)
{
    bool is_wide = op->opcode != IMAD, is_signed = BIT(73);
    bool a_agrees = warp_agrees(&op->a, op->lanes), b_agrees = warp_agrees(&op->b, op->lanes);
    struct lane_values product = {.known = ALL_LANES};

    /* A shared term stays shared only if all lanes multiply it by the same. */
    depend(op, &op->a, b_agrees);
    depend(op, &op->b, a_agrees);
    EACH_LANE(lane, op->result.known)
    product.at[lane] =
        extend(op->a.at[lane], 32, is_signed) * extend(op->b.at[lane], 32, is_signed);
    warp_add(op, (struct term){&product}, (struct term){&op->c, op->negates_c}, (struct term){0},
             is_wide);
    if (op->opcode != IMAD_HI)
        return;
    op->result.known &= ~op->result.relative;
    EACH_LANE(lane, op->result.known)
    op->result.at[lane] >>= 32;
}

void warp_shift_and_add(struct operation *op)
{
    bool is_high = BIT(80), is_extended = BIT(73);
    struct lane_values shifted = {.known = ALL_LANES};

    /* Without a carry to take in, the high form is a shift to the right, as in a division. */
    depend(op, &op->a, !is_high || BIT(74));
    if (is_high && !is_extended)
        depend(op, &op->c, true);
    EACH_LANE(lane, op->result.known)
    {
        uint64_t whole =
            is_extended ? extend(op->a.at[lane], 32, true) : op->c.at[lane] << 32 | op->a.at[lane];

        shifted.at[lane] = whole << BITS(75, 5) >> (is_high ? 32 : 0);
    }
    warp_add(op, (struct term){&shifted, BIT(72)}, (struct term){&op->b, op->negates_b},
             (struct term){0}, false);
}

/* The first and third sources are the halves of one number. */
void warp_shift(struct operation *op)
{
    bool is_right = BIT(76), is_signed = !BIT(73);
    uint64_t width = BIT(74) ? 32 : 64;
    bool takes_sign = is_right && is_signed && op->b.at[0] == 31;
    bool is_linear = (!is_right || takes_sign) && warp_agrees(&op->b, op->lanes);

    depend(op, &op->a, is_linear);
    depend(op, &op->b, false);
    depend(op, &op->c, is_linear);
    EACH_LANE(lane, op->result.known)
    {
        uint64_t whole = op->c.at[lane] << 32 | op->a.at[lane], by = op->b.at[lane];

        by = BIT(75) ? by % width : by < width ? by : width == 32 ? 32 : 63;
        whole = !is_right   ? whole << by
                : is_signed ? (uint64_t)((int64_t)whole >> by)
                            : whole >> by;
        op->result.at[lane] = whole >> (BIT(80) ? 32 : 0);
    }
}

void warp_permute(struct operation *op)
{
    depend(op, &op->a, false);
    depend(op, &op->b, false);
    depend(op, &op->c, false);
    op->result.known &= BITS(72, 3) ? 0 : ALL_LANES;
    EACH_LANE(lane, op->result.known)
    {
        for (unsigned i = 0; i < 4; i++) {
            uint64_t pick = op->b.at[lane] >> 4 * i;
            uint64_t byte = (op->c.at[lane] << 32 | op->a.at[lane]) >> 8 * (pick & 7) & 0xff;

            op->result.at[lane] |= (pick & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
        }
    }
}

/*
 * A division of integers starts from a reciprocal in floats, and corrects it. These are its steps:
 * a conversion that rounds up, the reciprocal, and a conversion that truncates.
 */
bool warp_divide(const struct operation *op, uint64_t source, uint64_t *result)
{
    enum { WORD = 2, RECIPROCAL = 4, UPWARD = 2, TRUNCATED = 3 };
    uint32_t bits = (uint32_t)source;
    float value;

    memcpy(&value, &bits, sizeof value);
    if (op->opcode == F2I || op->opcode == F2I_WIDE) {
        bool fits = value >= 0 && value < (op->opcode == F2I ? 0x1p32F : 0x1p64F);

        *result = fits ? (uint64_t)value : 0;
        return fits && BITS(84, 2) == WORD && BITS(78, 2) == TRUNCATED;
    }
    if (op->opcode == MUFU) {
        if (BITS(74, 4) != RECIPROCAL || !(value > 0))
            return false;
        value = 1 / value;
    } else {
        if (BITS(75, 2) != WORD || BITS(78, 2) != UPWARD || BITS(84, 2) < WORD ||
            (int64_t)extend(source, op->is_wide ? 64 : 32, BIT(74)) < 0)
            return false;
        value = (float)source;
        value = (uint64_t)value < source ? nextafterf(value, INFINITY) : value;
    }
    memcpy(&bits, &value, sizeof bits);
    *result = bits;
    return true;
}
