#include "report/code/sass.h"

#include <ctype.h>
#include <string.h>

/* The first bit of each field. */
enum {
    AT_FORM = 9,
    AT_GUARD = 12,
    AT_D = 16,
    AT_A = 24,
    AT_B = 32,
    AT_C = 64,
    AT_SPECIAL_REGISTER = 72,
    AT_SIZE = 73,
    AT_RESULT_TYPE = 75,
    AT_ORDER = 77,
    AT_P = 81,
    AT_Q = 84,
    AT_SOURCE_TYPE = 84,
    AT_CONDITION = 87,
    AT_HAS_UNIFORM = 91,
    AT_STALL = 105,
    AT_ON_WRITE = 110,
    AT_ON_READ = 113,
    AT_WAITS = 116,
};

/* Which of b and c is not a register, but an immediate, a constant or a uniform register. */
enum { FORM_REGISTERS = 1, FORMS_OF_OTHER_C = 1 << 2 | 1 << 3 | 1 << 7 };

enum { TYPE_32_BITS = 2, TYPE_64_BITS = 3, SCOREBOARDS = 6 };
enum { OPCODE_CALL_RELATIVE = 0x944, OPCODE_BRANCH = 0x147 };

bool sass_knows(uint64_t architecture)
{
    static const uint8_t known[] = {70, 72,  75,  80,  86,  87,  88, 89,
                                    90, 100, 101, 103, 110, 120, 121};

    return architecture <= UINT8_MAX && memchr(known, (int)architecture, sizeof known);
}

uint64_t sass_bits(const struct sass_instruction *instruction, unsigned first, unsigned count)
{
    const uint64_t *words = instruction->words;
    uint64_t bits = words[first / 64] >> first % 64;

    if (first > 0 && first < 64)
        bits |= words[1] << (64 - first);
    return count < 64 ? bits & ((UINT64_C(1) << count) - 1) : bits;
}

static bool has_other_c(const struct sass_instruction *in)
{
    return FORMS_OF_OTHER_C >> sass_bits(in, AT_FORM, 3) & 1;
}

static uint8_t access_bytes(const struct sass_instruction *in, uint64_t architecture,
                            enum sass_sizing sizing)
{
    static const uint8_t plain[] = {1, 1, 2, 2, 4, 8, 16, 16};
    static const uint8_t old_atomic[] = {4, 4, 8, 4, 4, 8, 8, 0}, atomic[8] = {4, 4, 8, 8, 16};
    static const uint8_t float_atomic[] = {4, 8, 16, 4, 8, 16, 0, 0, 0, 4, 8, 16, 4, 8, 16, 8};
    static const uint8_t words[] = {4, 8, 16, 0};
    uint64_t size = sass_bits(in, AT_SIZE, 3);

    switch (sizing) {
    case SIZED_AS_ACCESS:
        return plain[size];
    case SIZED_AS_ATOMIC:
        return architecture < 90 ? old_atomic[size] : atomic[size];
    case SIZED_AS_FLOAT_ATOMIC:
        return float_atomic[sass_bits(in, AT_SIZE, 4)];
    case SIZED_AS_ASYNC_COPY:
        return architecture < 100 ? plain[size] : words[size / 2];
    case SIZED_AS_256_BITS:
        return 32;
    case SIZED_AS_MATRICES:
        return words[sass_bits(in, AT_SIZE - 1, 2)];
    default:
        return 0;
    }
}

static bool is_wide(const struct sass_instruction *in, enum sass_sizing sizing, char operand)
{
    switch (sizing) {
    case SIZED_AS_CONVERSION:
        return sass_bits(in, operand == 'd' ? AT_RESULT_TYPE : AT_SOURCE_TYPE, 2) == TYPE_64_BITS;
    case SIZED_BY_FORM:
        return has_other_c(in);
    case SIZED_BY_BIT_73:
        return sass_bits(in, 73, 1);
    case SIZED_BY_BIT_74:
        return sass_bits(in, 74, 1);
    case SIZED_BY_BIT_80:
        return sass_bits(in, 80, 1) || has_other_c(in);
    default:
        return false;
    }
}

static uint8_t width_of(const struct sass_instruction *in, enum sass_sizing sizing, char operand)
{
    if (isupper((unsigned char)operand))
        return 2;
    /* A load of 256 bits names two runs of registers. */
    if (in->bytes && operand != 'a')
        return in->bytes > 16 ? 4 : (uint8_t)((in->bytes + 3) / 4);
    return is_wide(in, sizing, operand) ? 2 : 1;
}

static struct sass_registers registers_at(const struct sass_instruction *in, unsigned at,
                                          unsigned count, unsigned zero)
{
    unsigned first = (unsigned)sass_bits(in, at, 8) & zero;

    return (struct sass_registers){(uint8_t)first,
                                   (uint8_t)(count < zero - first ? count : zero - first)};
}

static void read_operand(struct sass_instruction *in, uint64_t architecture,
                         const struct opcode *opcode, char operand)
{
    unsigned width = width_of(in, opcode->sizing, operand);
    bool is_plain = sass_bits(in, AT_FORM, 3) == FORM_REGISTERS;

    switch (tolower((unsigned char)operand)) {
    case 'd':
        in->writes = registers_at(in, AT_D, width, SASS_ZERO);
        break;
    case 'u':
        in->writes_uniform = registers_at(in, AT_D, width, architecture < 100 ? 63 : SASS_ZERO);
        break;
    case 'p':
    case 'q':
        in->writes_predicates |=
            (uint8_t)(1U << sass_bits(in, operand == 'p' ? AT_P : AT_Q, 3) & 0x7f);
        break;
    case 'a':
        in->reads[0] = registers_at(in, AT_A, width, SASS_ZERO);
        break;
    case 'b':
        /* An immediate c takes b's bits, and b then has c's. */
        if (is_plain || (has_other_c(in) && strpbrk(opcode->operands, "cC")))
            in->reads[1] = registers_at(in, is_plain ? AT_B : AT_C, width, SASS_ZERO);
        break;
    case 'r':
    case 's':
        if (is_plain || tolower((unsigned char)operand) == 'r')
            in->reads[1] = registers_at(in, AT_B, width, SASS_ZERO);
        break;
    case 'c':
        if (in->space || !has_other_c(in))
            in->reads[in->kind == SASS_STORE ? 1 : 2] = registers_at(in, AT_C, width, SASS_ZERO);
        break;
    default:
        in->writes =
            registers_at(in, AT_D, operand == '*' ? SASS_ZERO : (unsigned)operand - '0', SASS_ZERO);
    }
}

/* A signed count of 4 bytes from the next instruction. From sm_90 on, its low bits lie apart. */
static void read_target(struct sass_instruction *in, uint64_t architecture, uint32_t index,
                        uint32_t count)
{
    const uint64_t sign = UINT64_C(1) << 47;
    int64_t distance = (int64_t)(sass_bits(in, 34, 48) ^ sign) - (int64_t)sign;

    if (architecture >= 90)
        distance = distance * 256 + (int64_t)sass_bits(in, AT_D, 8);

    int64_t target = index + 1 + distance / (SASS_SIZE / 4);

    in->has_target = target >= 0 && target < count;
    in->target = in->has_target ? (uint32_t)target : 0;
}

static void read_flow(struct sass_instruction *in, uint64_t architecture, uint32_t index,
                      uint32_t count)
{
    bool is_branch = sass_bits(in, 0, AT_FORM) == OPCODE_BRANCH;

    /* With a uniform operand, a branch asks whether the warp has diverged, or for a predicate. */
    in->is_conditional |= sass_bits(in, AT_CONDITION, 4) != SASS_TRUE ||
                          (is_branch && (sass_bits(in, AT_HAS_UNIFORM, 1) || sass_bits(in, 32, 2)));
    if (is_branch || sass_bits(in, 0, AT_GUARD) == OPCODE_CALL_RELATIVE)
        read_target(in, architecture, index, count);
}

static enum sass_class conversion_kind(const struct sass_instruction *in)
{
    uint64_t to = sass_bits(in, AT_RESULT_TYPE, 3), from = sass_bits(in, AT_SOURCE_TYPE, 3);

    if (from == TYPE_32_BITS && to == TYPE_64_BITS)
        return SASS_WIDEN;
    return from == TYPE_64_BITS && to == TYPE_32_BITS ? SASS_NARROW : SASS_CONVERSION;
}

/* What nvdisasm calls STRONG.GPU and STRONG.SYS. */
static bool is_volatile(const struct sass_instruction *in, uint64_t architecture)
{
    enum { OLD_GPU = 10, OLD_SYSTEM = 11, GPU = 7, SYSTEM = 10 };
    uint64_t order = sass_bits(in, AT_ORDER, 4);

    if (in->kind != SASS_LOAD || (in->space != SPACE_GLOBAL && in->space != SPACE_GENERIC))
        return false;
    return architecture < 80 ? order == OLD_GPU || order == OLD_SYSTEM
                             : order == GPU || order == SYSTEM;
}

static bool minds_time(const struct sass_instruction *in)
{
    enum { CLOCK_LOW = 0x50, GLOBAL_TIMER_HIGH = 0x53 };
    uint64_t special = sass_bits(in, AT_SPECIAL_REGISTER, 8);

    if (strstr(in->name, "S2R") || strstr(in->name, "S2UR"))
        return special >= CLOCK_LOW && special <= GLOBAL_TIMER_HIGH;
    return strcmp(in->name, "NANOSLEEP") == 0;
}

static uint8_t scoreboard_at(const struct sass_instruction *in, unsigned at)
{
    return 1U << sass_bits(in, at, 3) & ((1U << SCOREBOARDS) - 1);
}

struct sass_instruction sass_decode(uint64_t architecture, const uint8_t *code, uint32_t index,
                                    uint32_t count)
{
    struct sass_instruction in = {0};

    memcpy(in.words, code + (size_t)index * SASS_SIZE, SASS_SIZE);
    in.predicate = (uint8_t)sass_bits(&in, AT_GUARD, 3);
    in.is_negated = sass_bits(&in, AT_GUARD + 3, 1);
    in.is_conditional = in.predicate != SASS_TRUE || in.is_negated;
    in.stall_cycles = (uint8_t)sass_bits(&in, AT_STALL, 4);
    in.sets_on_write = scoreboard_at(&in, AT_ON_WRITE);
    in.sets_on_read = scoreboard_at(&in, AT_ON_READ);
    in.waits_for = (uint8_t)sass_bits(&in, AT_WAITS, SCOREBOARDS);

    const struct opcode *opcode = opcodes_find(architecture, (unsigned)sass_bits(&in, 0, AT_GUARD));

    if (!opcode)
        return in;
    in.name = opcode->name;
    in.kind = strcmp(in.name, "F2F") == 0 ? conversion_kind(&in) : opcode->kind;
    in.space = opcode->space;
    in.bytes = access_bytes(&in, architecture, opcode->sizing);
    in.is_volatile = is_volatile(&in, architecture);
    in.minds_time = minds_time(&in);
    for (const char *operand = opcode->operands; *operand; operand++)
        read_operand(&in, architecture, opcode, *operand);
    if (sass_is_jump(&in))
        read_flow(&in, architecture, index, count);
    return in;
}
