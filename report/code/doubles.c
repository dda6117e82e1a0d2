#include "report/code/doubles.h"

#include <string.h>

/* Where a register's value may have come from. */
enum {
    LOADED = 1,     /* 8 bytes or more of memory */
    COMPUTED = 2,   /* arithmetic on doubles, or a float that was widened */
    OF_A_TABLE = 4, /* the address of a module's variable, which the driver puts in bank 4 */
    SHUFFLED = 8,   /* another thread */
};

enum { REGISTERS = SASS_ZERO + 1, TABLE_BANK = 4, MOST_PASSES = 8 };

struct origins {
    uint8_t of[2][REGISTERS]; /* the second is the uniform file */
};

static uint8_t origin_of(const struct origins *origins, struct sass_registers registers)
{
    uint8_t origin = 0;

    for (unsigned i = 0; i < registers.count; i++)
        origin |= origins->of[0][registers.first + i];
    return origin;
}

/* Of the operand that is no ordinary register. Bits 9 to 11 say what it is. */
static uint8_t other_origin(const struct origins *origins, const struct sass_instruction *in)
{
    uint64_t form = sass_bits(in, 9, 3);

    if (in->space == SPACE_CONSTANT || (!in->space && (form == 3 || form == 5)))
        return sass_bits(in, 54, 5) == TABLE_BANK ? OF_A_TABLE : 0;
    return !in->space && form >= 6 ? origins->of[1][sass_bits(in, 32, 8)] : 0;
}

static uint8_t sources_origin(const struct origins *origins, const struct sass_instruction *in)
{
    uint8_t origin = other_origin(origins, in);

    for (size_t i = 0; i < COUNT_OF(in->reads); i++)
        origin |= origin_of(origins, in->reads[i]);
    return origin;
}

static bool moves_doubles(const struct sass_instruction *in)
{
    return in->bytes >= sizeof(double) && in->space != SPACE_LOCAL && in->space != SPACE_CONSTANT;
}

static uint8_t result_origin(const struct sass_instruction *in, uint8_t sources)
{
    switch (in->kind) {
    case SASS_FP64:
    case SASS_WIDEN:
        return COMPUTED;
    case SASS_LOAD:
    case SASS_ATOMIC:
        if (in->space == SPACE_CONSTANT)
            return sources & OF_A_TABLE;
        return moves_doubles(in) && !(sources & OF_A_TABLE) ? LOADED : 0;
    case SASS_SHUFFLE:
        return sources | SHUFFLED;
    case SASS_MOVE:
    case SASS_UNIFORM:
        return sources;
    case SASS_INTEGER:
        /* The compiler also moves a register by multiplying zeros and adding it. */
        return in->reads[0].count || in->reads[1].count ? sources & OF_A_TABLE : sources;
    default:
        return 0;
    }
}

static void write_origin(uint8_t *file, struct sass_registers registers, uint8_t origin,
                         bool may_keep)
{
    for (unsigned i = 0; i < registers.count; i++)
        file[registers.first + i] = origin | (may_keep ? file[registers.first + i] : 0);
}

static bool is_named(const struct sass_instruction *in, const char *name)
{
    return in->name && strcmp(in->name, name) == 0;
}

static enum double_mark follow(struct origins *origins, const struct sass_instruction *in)
{
    uint8_t sources = sources_origin(origins, in), result = result_origin(in, sources);
    bool stores = in->kind >= SASS_STORE && in->kind <= SASS_REDUCTION && moves_doubles(in) &&
                  origin_of(origins, in->reads[1]) & COMPUTED;

    write_origin(origins->of[0], in->writes, result, in->is_conditional);
    write_origin(origins->of[1], in->writes_uniform, result, in->is_conditional);
    if (stores || ((in->kind == SASS_FP64 || in->kind == SASS_NARROW) && sources & LOADED))
        return MARK_DATA;
    if (is_named(in, "DADD") && sources & SHUFFLED)
        return MARK_SUM;
    return in->kind == SASS_LOAD && moves_doubles(in) && sources & OF_A_TABLE ? MARK_TABLE
                                                                              : MARK_NONE;
}

/* Returns whether that was news. */
static bool merge(struct origins *into, const struct origins *from)
{
    struct origins before = *into;

    for (size_t file = 0; file < 2; file++)
        for (size_t i = 0; i < REGISTERS; i++)
            into->of[file][i] |= from->of[file][i];
    return memcmp(&before, into, sizeof before) != 0;
}

/* `arriving` holds what jumps bring to each target. Returns whether a backward one brought news. */
static bool pass_over(const struct gpu_function *function, struct origins *const *arriving,
                      enum double_mark *marks)
{
    struct origins origins = {0};
    bool has_news = false;

    for (uint32_t i = 0; i < function->count; i++) {
        const struct sass_instruction *in = &function->instructions[i];

        if (arriving[i])
            merge(&origins, arriving[i]);
        marks[i] = follow(&origins, in);
        if (in->has_target)
            has_news |= merge(arriving[in->target], &origins) && in->target <= i;
        if (sass_is_jump(in) && in->kind != SASS_CALL && !in->is_conditional)
            origins = (struct origins){0};
    }
    return has_news;
}

/* Whether the instruction adds to a followed value, or hands it on as it is. */
static bool passes_on(const struct origins *followed, const struct sass_instruction *in)
{
    if (is_named(in, "DFMA"))
        return origin_of(followed, in->reads[2]);
    if (is_named(in, "DADD") || is_named(in, "FSEL"))
        return sources_origin(followed, in) & COMPUTED;
    return in->kind != SASS_FP64 && in->kind != SASS_WIDEN &&
           result_origin(in, sources_origin(followed, in)) & COMPUTED;
}

/* Whether a result comes back to its own instruction after a round, with only terms added to it. */
static bool accumulates(const struct gpu_function *function, struct code_loop loop, uint32_t index)
{
    const struct sass_instruction *all = function->instructions;
    uint32_t length = loop.last - loop.first + 1;
    struct origins followed = {0};

    write_origin(followed.of[0], all[index].writes, COMPUTED, false);
    for (uint32_t step = 1; step < length; step++) {
        const struct sass_instruction *in = &all[loop.first + (index - loop.first + step) % length];

        write_origin(followed.of[0], in->writes, passes_on(&followed, in) ? COMPUTED : 0,
                     in->is_conditional);
    }
    return passes_on(&followed, &all[index]);
}

static void mark_widened_term(const struct gpu_function *function, uint32_t index,
                              struct sass_registers term, enum double_mark *marks)
{
    while (term.count && index-- > 0) {
        const struct sass_instruction *in = &function->instructions[index];

        if (in->writes.count && in->writes.first == term.first) {
            marks[index] = in->kind == SASS_WIDEN ? MARK_SUM : marks[index];
            return;
        }
    }
}

/* A literal without its f makes a double for one expression. Only a variable keeps one longer. */
static void mark_sums(const struct gpu_function *function, enum double_mark *marks)
{
    VEC_EACH(loop, function->loops.list)
        for (uint32_t i = loop->first; i <= loop->last; i++)
            if (!marks[i] && function->instructions[i].kind == SASS_FP64 &&
                accumulates(function, *loop, i))
                marks[i] = MARK_SUM;
    for (uint32_t i = 0; i < function->count; i++) {
        const struct sass_instruction *in = &function->instructions[i];

        for (size_t k = 0; marks[i] == MARK_SUM && k < COUNT_OF(in->reads); k++)
            mark_widened_term(function, i, in->reads[k], marks);
    }
}

void doubles_mark(const struct gpu_function *function, enum double_mark *marks)
{
    struct arena scratch = {0};
    struct origins **arriving = arena_alloc(&scratch, function->count * sizeof(struct origins *));

    for (uint32_t i = 0; i < function->count; i++) {
        const struct sass_instruction *in = &function->instructions[i];

        if (in->has_target && !arriving[in->target])
            arriving[in->target] = ARENA_NEW(&scratch, struct origins);
    }
    for (int pass = 0; pass < MOST_PASSES && pass_over(function, arriving, marks); pass++)
        continue;
    mark_sums(function, marks);
    arena_free(&scratch);
}
