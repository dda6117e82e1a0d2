#include "report/code/warp_logic.h"

static uint32_t look_up(uint64_t table, uint32_t a, uint32_t b, uint32_t c)
{
    uint32_t result = 0;

    for (unsigned row = 0; row < 8; row++)
        if (table >> row & 1)
            result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
}

/* A lane's answer is known if it is the same for every value that its unknown inputs may have. */
static struct lane_truths combine(uint64_t table, struct lane_truths a, struct lane_truths b,
                                  struct lane_truths c)
{
    uint32_t ever = 0, always = ALL_LANES;

    for (unsigned row = 0; row < 8; row++) {
        uint32_t holds =
            look_up(table, a.holds ^ (row & 4 ? ~a.known : 0), b.holds ^ (row & 2 ? ~b.known : 0),
                    c.holds ^ (row & 1 ? ~c.known : 0));

        ever |= holds;
        always &= holds;
    }
    return (struct lane_truths){always, always | ~ever};
}

/* Tables for the first two inputs. */
enum { BOTH = 0xc0, EITHER = 0xfc, JUST_ONE = 0x3c };

void warp_logic(struct operation *op)
{
    struct lane_truths other = test(op, 87), is_set = {0};

    depend(op, &op->a, false);
    depend(op, &op->b, false);
    depend(op, &op->c, false);
    is_set.known = op->result.known;
    EACH_LANE(lane, op->result.known)
    {
        op->result.at[lane] = look_up(BITS(72, 8), (uint32_t)op->a.at[lane],
                                      (uint32_t)op->b.at[lane], (uint32_t)op->c.at[lane]);
        is_set.holds |= (uint32_t)(op->result.at[lane] != 0) << lane;
    }
    set(op, 81, combine(BIT(80) ? BOTH : EITHER, is_set, other, other));
}

void warp_combine_predicates(struct operation *op)
{
    struct lane_truths a = test(op, 87), b = test(op, 77);
    struct lane_truths c = warp_test(op->warp, op->is_uniform || BIT(67), BITS(68, 4));

    /* Other forms take the signs of registers. */
    if (BITS(9, 3) != 4)
        a = b = c = (struct lane_truths){0};
    set(op, 81, combine(BITS(64, 3) | BITS(72, 5) << 3, a, b, c));
    set(op, 84, combine(BITS(16, 8), a, b, c));
}

static bool is_less(const struct operation *op, uint64_t a, uint64_t b, bool is_signed)
{
    a = extend(a, op->is_wide ? 64 : 32, is_signed);
    b = extend(b, op->is_wide ? 64 : 32, is_signed);
    return is_signed ? (int64_t)a < (int64_t)b : a < b;
}

void warp_compare(struct operation *op)
{
    enum { IF_LESS = 76, IF_EQUAL, IF_GREATER };
    static const uint8_t joins[] = {BOTH, EITHER, JUST_ONE, 0};
    struct lane_truths lower = test(op, 68), other = test(op, 87);
    bool is_upper = BIT(72);
    struct lane_truths truths = {0, exact(&op->a) & exact(&op->b) &
                                        (is_upper ? lower.known : ALL_LANES)};

    EACH_LANE(lane, truths.known)
    {
        uint64_t a = op->a.at[lane], b = op->b.at[lane];
        bool holds = a != b     ? BIT(is_less(op, a, b, BIT(73)) ? IF_LESS : IF_GREATER)
                     : is_upper ? lower.holds >> lane & 1
                                : BIT(IF_EQUAL);

        truths.holds |= (uint32_t)holds << lane;
    }
    set(op, 81, combine(joins[BITS(74, 2)], truths, other, other));
    truths.holds = ~truths.holds;
    set(op, 84, combine(joins[BITS(74, 2)], truths, other, other));
}

void warp_choose(struct operation *op, const struct lane_values *first,
                 const struct lane_values *second, struct lane_truths takes_first)
{
    uint32_t holds = takes_first.holds;
    struct lane_values chosen = {
        .known = takes_first.known & ((first->known & holds) | (second->known & ~holds)),
        .relative = (first->relative & holds) | (second->relative & ~holds)};

    EACH_LANE(lane, chosen.known)
    chosen.at[lane] = (holds >> lane & 1 ? first : second)->at[lane];
    op->result = chosen;
}

/* A predicate says which of the two. */
void warp_least_or_most(struct operation *op, const struct lane_values *first,
                        const struct lane_values *second, bool is_signed)
{
    struct lane_truths least = test(op, 87);
    struct lane_truths takes_first = {~least.holds, least.known & exact(first) & exact(second)};

    EACH_LANE(lane, takes_first.known)
    takes_first.holds ^= (uint32_t)is_less(op, first->at[lane], second->at[lane], is_signed)
                         << lane;
    warp_choose(op, first, second, takes_first);
}

void warp_unpack_predicates(struct operation *op)
{
    for (unsigned i = 0; i < SASS_TRUE; i++) {
        struct lane_truths truths = {0, exact(&op->a)};

        EACH_LANE(lane, truths.known)
        truths.holds |= (uint32_t)(op->a.at[lane] >> (8 * BITS(76, 2) + i) & 1) << lane;
        if (op->b.at[0] >> i & 1)
            warp_set(op->warp, false, i, truths, op->lanes);
    }
}
