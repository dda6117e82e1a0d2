#include "report/code/warp_operations.h"

#include <math.h>
#include <string.h>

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
struct step {
    struct warp *warp;
    const struct sass_instruction *instruction;
    unsigned operation;
    bool is_uniform, is_wide;
    uint32_t lanes;
    struct lane_values a, b, c, result;
    bool negates_b, negates_c;
};

#define BITS(first, count) sass_bits(step->instruction, first, count)
#define BIT(at) (BITS(at, 1) != 0)

static uint32_t exact(const struct lane_values *values)
{
    return values->known & ~values->relative;
}

static struct lane_truths test(const struct step *step, unsigned field)
{
    return warp_test(step->warp, step->is_uniform, BITS(field, 4));
}

static void set(const struct step *step, unsigned field, struct lane_truths truths)
{
    warp_set(step->warp, step->is_uniform, BITS(field, 3), truths, step->lanes);
}

static uint64_t extend(uint64_t value, unsigned bits, bool is_signed)
{
    value <<= 64 - bits;
    return is_signed ? (uint64_t)((int64_t)value >> (64 - bits)) : value >> (64 - bits);
}

/* Bits 9 to 11 say what lies at bit 32, and whether that is the second source or the third. */
static void read_sources(struct step *step, bool is_c_wide)
{
    uint64_t form = BITS(9, 3);
    bool is_swapped = form == 2 || form == 3 || form == 7, is_immediate = form == 2 || form == 4;
    bool is_wide = is_swapped ? is_c_wide : step->is_wide;
    struct lane_values *flexible = is_swapped ? &step->c : &step->b;

    step->a = warp_read(step->warp, step->is_uniform, BITS(24, 8), step->is_wide);
    *(is_swapped ? &step->b : &step->c) = warp_read(step->warp, step->is_uniform, BITS(64, 8),
                                                    is_swapped ? step->is_wide : is_c_wide);
    if (is_immediate)
        *flexible = warp_same_in_all(extend(BITS(32, 32), 32, is_wide), false);
    else if (form == 3 || form == 5)
        *flexible =
            warp_constant(step->warp, BITS(54, 5) | BITS(91, 1), BITS(38, 16), 4 << is_wide);
    else
        *flexible = warp_read(step->warp, step->is_uniform || form != 1, BITS(32, 8), is_wide);
    *(is_swapped ? &step->negates_c : &step->negates_b) = !is_immediate && BIT(63);
    *(is_swapped ? &step->negates_b : &step->negates_c) = BIT(75);
}

/* The result depends on this source. Only a linear dependence keeps relative values right. */
static void depend(struct step *step, const struct lane_values *source, bool is_linear)
{
    step->result.known &= is_linear ? source->known : exact(source);
    step->result.relative |= source->relative;
}

struct term {
    const struct lane_values *values;
    bool is_negated;
};

/* The upper half of a longer sum takes in carries, and there a negation only inverts. */
static void add(struct step *step, struct term first, struct term second, struct term third,
                bool is_wide)
{
    __extension__ typedef unsigned __int128 sum_type;
    const struct term terms[] = {first, second, third};
    bool has_carries = step->operation != VIADD && step->operation != VIADDMNMX;
    bool is_upper = has_carries && BIT(74), has_two = step->operation == IADD3;
    const struct lane_truths none = {0, ALL_LANES};
    struct lane_truths in[] = {is_upper ? test(step, 87) : none,
                               is_upper && has_two ? test(step, 77) : none};
    uint32_t out[2] = {0};
    uint64_t mask = is_wide ? UINT64_MAX : UINT32_MAX;

    step->result.known &= in[0].known & in[1].known;
    for (size_t i = 0; i < 3 && terms[i].values; i++)
        depend(step, terms[i].values, true);
    EACH_LANE(lane, step->result.known)
    {
        sum_type sum = (in[0].holds >> lane & 1) + (in[1].holds >> lane & 1);

        for (size_t i = 0; i < 3 && terms[i].values; i++)
            sum += terms[i].is_negated ? (sum_type)(~terms[i].values->at[lane] & mask) + !is_upper
                                       : terms[i].values->at[lane] & mask;
        step->result.at[lane] = (uint64_t)sum;
        sum >>= is_wide ? 64 : 32;
        out[0] |= (uint32_t)(sum >= 1) << lane;
        out[1] |= (uint32_t)(sum >= 2) << lane;
    }
    if (has_carries)
        set(step, 81, (struct lane_truths){out[0], step->result.known});
    if (has_two)
        set(step, 84, (struct lane_truths){out[1], step->result.known});
}

static void multiply_and_add(struct step *step)
{
    bool is_wide = step->operation != IMAD, is_signed = BIT(73);
    bool a_agrees = warp_agrees(&step->a, step->lanes),
         b_agrees = warp_agrees(&step->b, step->lanes);
    struct lane_values product = {.known = ALL_LANES};

    /* A shared term stays shared only if all lanes multiply it by the same. */
    depend(step, &step->a, b_agrees);
    depend(step, &step->b, a_agrees);
    EACH_LANE(lane, step->result.known)
    product.at[lane] =
        extend(step->a.at[lane], 32, is_signed) * extend(step->b.at[lane], 32, is_signed);
    add(step, (struct term){&product}, (struct term){&step->c, step->negates_c}, (struct term){0},
        is_wide);
    if (step->operation != IMAD_HI)
        return;
    step->result.known &= ~step->result.relative;
    EACH_LANE(lane, step->result.known)
    step->result.at[lane] >>= 32;
}

static void shift_and_add(struct step *step)
{
    bool is_high = BIT(80), is_extended = BIT(73);
    struct lane_values shifted = {.known = ALL_LANES};

    /* Without a carry to take in, the high form is a shift to the right, as in a division. */
    depend(step, &step->a, !is_high || BIT(74));
    if (is_high && !is_extended)
        depend(step, &step->c, true);
    EACH_LANE(lane, step->result.known)
    {
        uint64_t whole = is_extended ? extend(step->a.at[lane], 32, true)
                                     : step->c.at[lane] << 32 | step->a.at[lane];

        shifted.at[lane] = whole << BITS(75, 5) >> (is_high ? 32 : 0);
    }
    add(step, (struct term){&shifted, BIT(72)}, (struct term){&step->b, step->negates_b},
        (struct term){0}, false);
}

/* The first and third sources are the halves of one number. */
static void shift(struct step *step)
{
    bool is_right = BIT(76), is_signed = !BIT(73);
    uint64_t width = BIT(74) ? 32 : 64;
    bool takes_sign = is_right && is_signed && step->b.at[0] == 31;
    bool is_linear = (!is_right || takes_sign) && warp_agrees(&step->b, step->lanes);

    depend(step, &step->a, is_linear);
    depend(step, &step->b, false);
    depend(step, &step->c, is_linear);
    EACH_LANE(lane, step->result.known)
    {
        uint64_t whole = step->c.at[lane] << 32 | step->a.at[lane], by = step->b.at[lane];

        by = BIT(75) ? by % width : by < width ? by : width == 32 ? 32 : 63;
        whole = !is_right   ? whole << by
                : is_signed ? (uint64_t)((int64_t)whole >> by)
                            : whole >> by;
        step->result.at[lane] = whole >> (BIT(80) ? 32 : 0);
    }
}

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

static void logic(struct step *step)
{
    struct lane_truths other = test(step, 87), is_set = {0};

    depend(step, &step->a, false);
    depend(step, &step->b, false);
    depend(step, &step->c, false);
    is_set.known = step->result.known;
    EACH_LANE(lane, step->result.known)
    {
        step->result.at[lane] = look_up(BITS(72, 8), (uint32_t)step->a.at[lane],
                                        (uint32_t)step->b.at[lane], (uint32_t)step->c.at[lane]);
        is_set.holds |= (uint32_t)(step->result.at[lane] != 0) << lane;
    }
    set(step, 81, combine(BIT(80) ? BOTH : EITHER, is_set, other, other));
}

static void combine_predicates(struct step *step)
{
    struct lane_truths a = test(step, 87), b = test(step, 77);
    struct lane_truths c = warp_test(step->warp, step->is_uniform || BIT(67), BITS(68, 4));

    /* Other forms take the signs of registers. */
    if (BITS(9, 3) != 4)
        a = b = c = (struct lane_truths){0};
    set(step, 81, combine(BITS(64, 3) | BITS(72, 5) << 3, a, b, c));
    set(step, 84, combine(BITS(16, 8), a, b, c));
}

static bool is_less(const struct step *step, uint64_t a, uint64_t b, bool is_signed)
{
    a = extend(a, step->is_wide ? 64 : 32, is_signed);
    b = extend(b, step->is_wide ? 64 : 32, is_signed);
    return is_signed ? (int64_t)a < (int64_t)b : a < b;
}

static void compare(struct step *step)
{
    enum { IF_LESS = 76, IF_EQUAL, IF_GREATER };
    static const uint8_t joins[] = {BOTH, EITHER, JUST_ONE, 0};
    struct lane_truths lower = test(step, 68), other = test(step, 87);
    bool is_upper = BIT(72);
    struct lane_truths truths = {0, exact(&step->a) & exact(&step->b) &
                                        (is_upper ? lower.known : ALL_LANES)};

    EACH_LANE(lane, truths.known)
    {
        uint64_t a = step->a.at[lane], b = step->b.at[lane];
        bool holds = a != b     ? BIT(is_less(step, a, b, BIT(73)) ? IF_LESS : IF_GREATER)
                     : is_upper ? lower.holds >> lane & 1
                                : BIT(IF_EQUAL);

        truths.holds |= (uint32_t)holds << lane;
    }
    set(step, 81, combine(joins[BITS(74, 2)], truths, other, other));
    truths.holds = ~truths.holds;
    set(step, 84, combine(joins[BITS(74, 2)], truths, other, other));
}

static void choose(struct step *step, const struct lane_values *first,
                   const struct lane_values *second, struct lane_truths takes_first)
{
    uint32_t holds = takes_first.holds;
    struct lane_values chosen = {
        .known = takes_first.known & ((first->known & holds) | (second->known & ~holds)),
        .relative = (first->relative & holds) | (second->relative & ~holds)};

    EACH_LANE(lane, chosen.known)
    chosen.at[lane] = (holds >> lane & 1 ? first : second)->at[lane];
    step->result = chosen;
}

/* A predicate says which of the two. */
static void least_or_most(struct step *step, const struct lane_values *first,
                          const struct lane_values *second, bool is_signed)
{
    struct lane_truths least = test(step, 87);
    struct lane_truths takes_first = {~least.holds, least.known & exact(first) & exact(second)};

    EACH_LANE(lane, takes_first.known)
    takes_first.holds ^= (uint32_t)is_less(step, first->at[lane], second->at[lane], is_signed)
                         << lane;
    choose(step, first, second, takes_first);
}

static void permute(struct step *step)
{
    depend(step, &step->a, false);
    depend(step, &step->b, false);
    depend(step, &step->c, false);
    step->result.known &= BITS(72, 3) ? 0 : ALL_LANES;
    EACH_LANE(lane, step->result.known)
    {
        for (unsigned i = 0; i < 4; i++) {
            uint64_t pick = step->b.at[lane] >> 4 * i;
            uint64_t byte = (step->c.at[lane] << 32 | step->a.at[lane]) >> 8 * (pick & 7) & 0xff;

            step->result.at[lane] |= (pick & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
        }
    }
}

/*
 * A division of integers starts from a reciprocal in floats, and corrects it. These are its steps:
 * a conversion that rounds up, the reciprocal, and a conversion that truncates.
 */
static bool divide(const struct step *step, uint64_t source, uint64_t *result)
{
    enum { WORD = 2, RECIPROCAL = 4, UPWARD = 2, TRUNCATED = 3 };
    uint32_t bits = (uint32_t)source;
    float value;

    memcpy(&value, &bits, sizeof value);
    if (step->operation == F2I || step->operation == F2I_WIDE) {
        bool fits = value >= 0 && value < (step->operation == F2I ? 0x1p32F : 0x1p64F);

        *result = fits ? (uint64_t)value : 0;
        return fits && BITS(84, 2) == WORD && BITS(78, 2) == TRUNCATED;
    }
    if (step->operation == MUFU) {
        if (BITS(74, 4) != RECIPROCAL || !(value > 0))
            return false;
        value = 1 / value;
    } else {
        if (BITS(75, 2) != WORD || BITS(78, 2) != UPWARD || BITS(84, 2) < WORD ||
            (int64_t)extend(source, step->is_wide ? 64 : 32, BIT(74)) < 0)
            return false;
        value = (float)source;
        value = (uint64_t)value < source ? nextafterf(value, INFINITY) : value;
    }
    memcpy(&bits, &value, sizeof bits);
    *result = bits;
    return true;
}

static void load_constant(struct step *step)
{
    static const uint8_t sizes[] = {1, 1, 2, 2, 4, 8, 8, 8};
    unsigned size = sizes[BITS(73, 3)], is_newer = step->operation == LDCU;
    struct lane_values index = step->operation == ULDC
                                   ? warp_same_in_all(0, false)
                                   : warp_read(step->warp, is_newer, BITS(24, 8), false);
    struct sass_registers to =
        step->is_uniform ? step->instruction->writes_uniform : step->instruction->writes;
    uint32_t offset =
        (uint32_t)(BITS(38 - is_newer, 16 + is_newer) + index.at[__builtin_ctz(step->lanes)]);

    for (unsigned i = 0; i < to.count; i += 2) {
        struct lane_values value = warp_constant(
            step->warp, index.relative & step->lanes ? 1 : BITS(54, 5), offset + 4 * i, size);

        if (size < 4)
            value = warp_same_in_all(extend(value.at[0], 8 * size, BIT(73)), value.relative);
        value.known = warp_agrees(&index, step->lanes) ? ALL_LANES : 0;
        warp_write(step->warp, step->is_uniform,
                   (struct sass_registers){(uint8_t)(to.first + i), size == 8 ? 2 : 1}, &value,
                   step->lanes);
    }
}

static void unpack_predicates(struct step *step)
{
    for (unsigned i = 0; i < SASS_TRUE; i++) {
        struct lane_truths truths = {0, exact(&step->a)};

        EACH_LANE(lane, truths.known)
        truths.holds |= (uint32_t)(step->a.at[lane] >> (8 * BITS(76, 2) + i) & 1) << lane;
        if (step->b.at[0] >> i & 1)
            warp_set(step->warp, false, i, truths, step->lanes);
    }
}

/* Returns false for an instruction that it does not know. */
static bool compute(struct step *step)
{
    const struct term a = {&step->a, BIT(72)}, b = {&step->b, step->negates_b}, none = {0};

    switch (step->operation) {
    case MOV:
        step->result = step->b;
        return BITS(9, 3) != 2;
    case HFMA2:
        step->result = step->c;
        return BITS(9, 3) == 2 && BITS(24, 8) == SASS_ZERO && BITS(64, 8) == SASS_ZERO;
    case CS2R:
    case S2R:
    case S2UR:
        step->result = warp_special(step->warp, BITS(72, 8));
        return true;
    case R2UR:
    case OLD_R2UR:
    case SHFL:
        step->result = warp_read(step->warp, false, BITS(24, 8), false);
        if (!warp_agrees(&step->result, step->lanes))
            return false;
        step->result = warp_same_in_all(step->result.at[__builtin_ctz(step->lanes)],
                                        step->result.relative & step->lanes);
        if (step->operation == SHFL)
            set(step, 81, (struct lane_truths){0});
        return true;
    case IADD3:
    case UIADD3_WIDE:
        add(step, a, b, (struct term){&step->c, step->negates_c}, step->is_wide);
        return true;
    case IADD:
    case VIADD:
        add(step, a, b, none, step->is_wide);
        return true;
    case IMAD:
    case IMAD_WIDE:
    case IMAD_HI:
        multiply_and_add(step);
        return true;
    case LEA:
        shift_and_add(step);
        return true;
    case SHF:
        shift(step);
        return true;
    case LOP3:
        logic(step);
        return true;
    case PLOP3:
        combine_predicates(step);
        return true;
    case R2P:
        unpack_predicates(step);
        return true;
    case ISETP:
        compare(step);
        return true;
    case SEL:
        /* For 64 bits, two forms have other meanings. */
        if (BITS(9, 3) == 2 || BITS(9, 3) == 3)
            step->b = BIT(9) ? warp_read(step->warp, false, BITS(32, 8), true) : step->c;
        choose(step, &step->a, &step->b, test(step, 87));
        return true;
    case IMNMX:
    case VIMNMX:
        least_or_most(step, &step->a, &step->b, BIT(step->operation == IMNMX ? 73 : 72));
        return step->operation == IMNMX || !BITS(73, 4);
    case VIADDMNMX:
        add(step, (struct term){&step->a}, b, none, false);
        least_or_most(step, &step->result, &step->c, BIT(72));
        return !BITS(73, 2);
    case PRMT:
        permute(step);
        return true;
    case IABS:
        depend(step, &step->b, false);
        EACH_LANE(lane, step->result.known)
        step->result.at[lane] = step->b.at[lane] >> 31 ? -step->b.at[lane] : step->b.at[lane];
        return true;
    case I2F:
    case I2FP:
    case UI2F:
    case I2F_WIDE:
    case MUFU:
    case F2I:
    case F2I_WIDE:
        depend(step, &step->b, false);
        EACH_LANE(lane, step->result.known)
        if (!divide(step, step->b.at[lane], &step->result.at[lane]))
            return false;
        return true;
    default:
        return false;
    }
}

static unsigned operation_of(const struct warp *warp, const struct sass_instruction *instruction)
{
    unsigned operation = (unsigned)sass_bits(instruction, 0, 9);

    if (operation == IADD && warp->architecture < 100)
        return HFMA2;
    if (operation > UNIFORM && operation <= UNIFORM + IMAD_HI && operation != UIADD3_WIDE)
        return operation - UNIFORM;
    return operation;
}

/* Whether the first two sources have 64 bits. */
static bool has_wide_sources(const struct step *step, struct sass_registers writes)
{
    switch (step->operation) {
    case ISETP:
        return step->warp->architecture >= 100 && BIT(80);
    case I2F_WIDE:
        return BITS(84, 2) == 3;
    case IMAD_WIDE:
    case F2I_WIDE:
        return false;
    default:
        return writes.count == 2;
    }
}

/* Whatever comes from one place, or is done once for the warp, is at least the same in all lanes.
 */
static void forget(struct step *step)
{
    const struct sass_instruction *instruction = step->instruction;
    bool is_shared = step->is_uniform;

    if (instruction->kind == SASS_LOAD && instruction->space != SPACE_LOCAL) {
        struct lane_values addresses = warp_addresses(step->warp, instruction);

        is_shared = warp_agrees(&addresses, step->lanes);
    }
    step->result = is_shared ? warp_same_in_all(0, true) : (struct lane_values){0};
    for (unsigned i = 0; i < SASS_TRUE; i++)
        if (instruction->writes_predicates >> i & 1)
            warp_set(step->warp, instruction->kind == SASS_UNIFORM, i, (struct lane_truths){0},
                     step->lanes);
}

static bool is_done_once(const struct sass_instruction *instruction)
{
    return instruction->kind == SASS_UNIFORM || instruction->writes_uniform.count;
}

struct lane_truths warp_guard(const struct warp *warp, const struct sass_instruction *instruction)
{
    bool reads_lanes = instruction->kind == SASS_MOVE || instruction->kind == SASS_SHUFFLE;

    return warp_test(warp, is_done_once(instruction) && !reads_lanes,
                     sass_bits(instruction, 12, 4));
}

/* A uniform register may be added too, which changes no difference between lanes. */
struct lane_values warp_addresses(const struct warp *warp,
                                  const struct sass_instruction *instruction)
{
    bool is_shared = instruction->space == SPACE_SHARED && instruction->kind != SASS_COPY;
    bool is_wide = !is_shared && sass_bits(instruction, 90, 2) != 2;
    struct lane_values addresses = warp_read(warp, false, sass_bits(instruction, 24, 8), is_wide);
    uint64_t scale = is_shared ? sass_bits(instruction, 78, 2) : 0;
    uint64_t offset =
        instruction->kind == SASS_COPY ? 0 : extend(sass_bits(instruction, 40, 24), 24, true);

    EACH_LANE(lane, addresses.known)
    addresses.at[lane] =
        extend((addresses.at[lane] << (scale ? scale + 1 : 0)) + offset, is_wide ? 64 : 32, false);
    return addresses;
}

void warp_execute(struct warp *warp, const struct sass_instruction *instruction, uint32_t lanes)
{
    struct lane_truths guard = warp_guard(warp, instruction);
    struct step step = {warp,
                        instruction,
                        operation_of(warp, instruction),
                        is_done_once(instruction),
                        .lanes = lanes & (guard.holds | ~guard.known),
                        .result.known = ALL_LANES};
    struct sass_registers writes =
        step.is_uniform ? instruction->writes_uniform : instruction->writes;
    const struct lane_values unknown = {0};

    if (!step.lanes)
        return;
    step.is_wide = has_wide_sources(&step, writes);
    if (step.operation == LDC || step.operation == ULDC || step.operation == LDCU) {
        load_constant(&step);
    } else {
        read_sources(&step,
                     step.is_wide || step.operation == IMAD_WIDE || step.operation == IMAD_HI);
        if (!compute(&step))
            forget(&step);
        warp_write(warp, step.is_uniform, writes, &step.result, step.lanes);
    }

    uint32_t in_doubt = lanes & ~guard.known;

    warp_write(warp, step.is_uniform, writes, &unknown, in_doubt);
    for (unsigned i = 0; in_doubt && i < SASS_TRUE; i++)
        if (instruction->writes_predicates >> i & 1)
            warp_set(warp, step.is_uniform, i, (struct lane_truths){0}, in_doubt);
}
