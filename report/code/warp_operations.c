#include "report/code/warp_operations.h"

#include "report/code/warp_arithmetic.h"
#include "report/code/warp_logic.h"

/* Bits 9 to 11 say what lies at bit 32, and whether that is the second source or the third. */
static void read_sources(struct operation *op, bool is_c_wide)
{
    uint64_t form = BITS(9, 3);
    bool is_swapped = form == 2 || form == 3 || form == 7, is_immediate = form == 2 || form == 4;
    bool is_wide = is_swapped ? is_c_wide : op->is_wide;
    struct lane_values *flexible = is_swapped ? &op->c : &op->b;

    op->a = warp_read(op->warp, op->is_uniform, BITS(24, 8), op->is_wide);
    *(is_swapped ? &op->b : &op->c) =
        warp_read(op->warp, op->is_uniform, BITS(64, 8), is_swapped ? op->is_wide : is_c_wide);
    if (is_immediate)
        *flexible = warp_same_in_all(extend(BITS(32, 32), 32, is_wide), false);
    else if (form == 3 || form == 5)
        *flexible = warp_constant(op->warp, BITS(54, 5) | BITS(91, 1), BITS(38, 16), 4 << is_wide);
    else
        *flexible = warp_read(op->warp, op->is_uniform || form != 1, BITS(32, 8), is_wide);
    *(is_swapped ? &op->negates_c : &op->negates_b) = !is_immediate && BIT(63);
    *(is_swapped ? &op->negates_b : &op->negates_c) = BIT(75);
}

static void load_constant(struct operation *op)
{
    static const uint8_t sizes[] = {1, 1, 2, 2, 4, 8, 8, 8};
    unsigned size = sizes[BITS(73, 3)], is_newer = op->opcode == LDCU;
    struct lane_values index = op->opcode == ULDC
                                   ? warp_same_in_all(0, false)
                                   : warp_read(op->warp, is_newer, BITS(24, 8), false);
    struct sass_registers to =
        op->is_uniform ? op->instruction->writes_uniform : op->instruction->writes;
    uint32_t offset =
        (uint32_t)(BITS(38 - is_newer, 16 + is_newer) + index.at[__builtin_ctz(op->lanes)]);

    for (unsigned i = 0; i < to.count; i += 2) {
        struct lane_values value = warp_constant(
            op->warp, index.relative & op->lanes ? 1 : BITS(54, 5), offset + 4 * i, size);

        if (size < 4)
            value = warp_same_in_all(extend(value.at[0], 8 * size, BIT(73)), value.relative);
        value.known = warp_agrees(&index, op->lanes) ? ALL_LANES : 0;
        warp_write(op->warp, op->is_uniform,
                   (struct sass_registers){(uint8_t)(to.first + i), size == 8 ? 2 : 1}, &value,
                   op->lanes);
    }
}

/* Returns false for an instruction that it does not know. */
static bool compute(struct operation *op)
{
    const struct term a = {&op->a, BIT(72)}, b = {&op->b, op->negates_b}, none = {0};

    switch (op->opcode) {
    case MOV:
        op->result = BITS(9, 3) == 2 ? warp_same_in_all(BITS(24, 64), false) : op->b;
        return true;
    case HFMA2:
        op->result = op->c;
        return BITS(9, 3) == 2 && BITS(24, 8) == SASS_ZERO && BITS(64, 8) == SASS_ZERO;
    case CS2R:
    case S2R:
    case S2UR:
        op->result = warp_special(op->warp, BITS(72, 8));
        return true;
    case R2UR:
    case OLD_R2UR:
    case SHFL:
        op->result = warp_read(op->warp, false, BITS(24, 8), false);
        if (!warp_agrees(&op->result, op->lanes))
            return false;
        op->result = warp_same_in_all(op->result.at[__builtin_ctz(op->lanes)],
                                      op->result.relative & op->lanes);
        if (op->opcode == SHFL)
            set(op, 81, (struct lane_truths){0});
        return true;
    case IADD3:
    case UIADD3_WIDE:
        warp_add(op, a, b, (struct term){&op->c, op->negates_c}, op->is_wide);
        return true;
    case IADD:
    case VIADD:
        warp_add(op, a, b, none, op->is_wide);
        return true;
    case IMAD:
    case IMAD_WIDE:
    case IMAD_HI:
        warp_multiply_and_add(op);
        return true;
    case LEA:
        warp_shift_and_add(op);
        return true;
    case SHF:
        warp_shift(op);
        return true;
    case LOP3:
        warp_logic(op);
        return true;
    case PLOP3:
        warp_combine_predicates(op);
        return true;
    case R2P:
        warp_unpack_predicates(op);
        return true;
    case ISETP:
        warp_compare(op);
        return true;
    case SEL:
        /* For 64 bits, two forms have other meanings. */
        if (BITS(9, 3) == 2 || BITS(9, 3) == 3)
            op->b = BIT(9) ? warp_read(op->warp, false, BITS(32, 8), true) : op->c;
        warp_choose(op, &op->a, &op->b, test(op, 87));
        return true;
    case IMNMX:
    case VIMNMX:
        warp_least_or_most(op, &op->a, &op->b, BIT(op->opcode == IMNMX ? 73 : 72));
        return op->opcode == IMNMX || !BITS(73, 4);
    case VIADDMNMX:
        warp_add(op, (struct term){&op->a}, b, none, false);
        warp_least_or_most(op, &op->result, &op->c, BIT(72));
        return !BITS(73, 2);
    case PRMT:
        warp_permute(op);
        return true;
    case IABS:
        depend(op, &op->b, false);
        EACH_LANE(lane, op->result.known)
        op->result.at[lane] = op->b.at[lane] >> 31 ? -op->b.at[lane] : op->b.at[lane];
        return true;
    case I2F:
    case I2FP:
    case UI2F:
    case I2F_WIDE:
    case MUFU:
    case F2I:
    case F2I_WIDE:
        depend(op, &op->b, false);
        EACH_LANE(lane, op->result.known)
        if (!warp_divide(op, op->b.at[lane], &op->result.at[lane]))
            return false;
        return true;
    default:
        return false;
    }
}

static unsigned opcode_of(const struct warp *warp, const struct sass_instruction *instruction)
{
    unsigned opcode = (unsigned)sass_bits(instruction, 0, 9);

    if (opcode == IADD && warp->architecture < 100)
        return HFMA2;
    if (opcode > UNIFORM && opcode <= UNIFORM + IMAD_HI && opcode != UIADD3_WIDE)
        return opcode - UNIFORM;
    return opcode;
}

/* Whether the first two sources have 64 bits. */
static bool has_wide_sources(const struct operation *op, struct sass_registers writes)
{
    switch (op->opcode) {
    case ISETP:
        return op->warp->architecture >= 100 && BIT(80);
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
static void forget(struct operation *op)
{
    const struct sass_instruction *instruction = op->instruction;
    bool is_shared = op->is_uniform;

    if (instruction->kind == SASS_LOAD && instruction->space != SPACE_LOCAL) {
        struct lane_values addresses = warp_addresses(op->warp, instruction);

        is_shared = warp_agrees(&addresses, op->lanes);
    }
    op->result = is_shared ? warp_same_in_all(0, true) : (struct lane_values){0};
    for (unsigned i = 0; i < SASS_TRUE; i++)
        if (instruction->writes_predicates >> i & 1)
            warp_set(op->warp, instruction->kind == SASS_UNIFORM, i, (struct lane_truths){0},
                     op->lanes);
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

/* Reading an instruction's sources is most of its cost, and these never give a known value. */
static bool may_be_followed(const struct sass_instruction *instruction)
{
    return instruction->kind != SASS_CONTROL &&
           (instruction->kind < SASS_LOAD || instruction->kind > SASS_FP32);
}

void warp_execute(struct warp *warp, const struct sass_instruction *instruction, uint32_t lanes)
{
    struct lane_truths guard = warp_guard(warp, instruction);
    struct operation op = {warp,
                           instruction,
                           opcode_of(warp, instruction),
                           is_done_once(instruction),
                           .lanes = lanes & (guard.holds | ~guard.known),
                           .result.known = ALL_LANES};
    struct sass_registers writes =
        op.is_uniform ? instruction->writes_uniform : instruction->writes;
    const struct lane_values unknown = {0};

    if (!op.lanes)
        return;
    op.is_wide = has_wide_sources(&op, writes);
    if (op.opcode == LDC || op.opcode == ULDC || op.opcode == LDCU) {
        load_constant(&op);
    } else {
        bool is_followed = may_be_followed(instruction);

        if (is_followed)
            read_sources(&op, op.is_wide || op.opcode == IMAD_WIDE || op.opcode == IMAD_HI);
        if (!is_followed || !compute(&op))
            forget(&op);
        warp_write(warp, op.is_uniform, writes, &op.result, op.lanes);
    }

    uint32_t in_doubt = lanes & ~guard.known;

    warp_write(warp, op.is_uniform, writes, &unknown, in_doubt);
    for (unsigned i = 0; in_doubt && i < SASS_TRUE; i++)
        if (instruction->writes_predicates >> i & 1)
            warp_set(warp, op.is_uniform, i, (struct lane_truths){0}, in_doubt);
}
