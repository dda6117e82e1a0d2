#include "report/code/functions.h"

#include "common/trace/codec.h"
#include "common/util/cubin_attribute.h"
#include "report/input/parts.h"

/* CUDA 12.6 marks spills, and 12.0 does not. */
enum { FIRST_TOOLKIT_THAT_MARKS_SPILLS = 126, ANNOTATION_SPILL = 1, REGISTER_STEP = 8 };

static void decode(const struct catalog *catalog, struct gpu_function *function)
{
    struct joined_parts *text = parts_join(catalog, RECORD_BYTES, function->record->text);
    uint64_t architecture = function->record->architecture;
    uint32_t count = (uint32_t)(text->bytes.size / SASS_SIZE);
    const struct gpu_function *twin = text->derived;

    if (!count || !sass_knows(architecture))
        return;
    function->count = count;
    if (twin) {
        function->instructions = twin->instructions;
        function->loops = twin->loops;
        return;
    }

    struct sass_instruction *instructions =
        arena_alloc(catalog->arena, count * sizeof *instructions);

    for (uint32_t i = 0; i < count; i++)
        instructions[i] = sass_decode(architecture, text->bytes.at, i, count);
    function->instructions = instructions;
    function->loops = loops_find(catalog->arena, instructions, count);
    text->derived = function;
}

/* Each annotation is a kind and an offset. Other kinds may have another size, so they end the list.
 */
static void mark_spills(struct byte_run annotations, bool *is_spill, uint32_t count)
{
    struct {
        uint32_t kind, offset;
    } entry;

    for (size_t at = 0;
         read_at(annotations, at, &entry, sizeof entry) && entry.kind == ANNOTATION_SPILL;
         at += sizeof entry)
        if (entry.offset / SASS_SIZE < count)
            is_spill[entry.offset / SASS_SIZE] = true;
}

/*
 * Without marks, a kernel with registers to spare has no spills, and one that never computes a
 * local address has nothing else there. Returns false if it is neither.
 */
static bool infer_spills(const struct gpu_function *function, bool *is_spill)
{
    if (function->record->registers + REGISTER_STEP <= function->most_registers)
        return true;
    for (uint32_t i = 0; i < function->count; i++) {
        const struct sass_instruction *each = &function->instructions[i];

        is_spill[i] = each->space == SPACE_LOCAL;
        if (is_spill[i] && each->reads[0].first != SASS_STACK_POINTER)
            return false;
    }
    return true;
}

static void read_attributes(const struct catalog *catalog, struct gpu_function *function)
{
    struct byte_run rest = parts_join(catalog, RECORD_BYTES, function->record->attributes)->bytes;
    bool *is_spill = arena_alloc(catalog->arena, function->count);
    bool has_bounds = false, marks_spills = false;
    struct cubin_attribute attribute;
    uint32_t toolkit = 0;

    function->most_registers = SASS_ZERO;
    while (cubin_next_attribute(&rest, &attribute)) {
        switch (attribute.kind) {
        case ATTRIBUTE_MOST_THREADS:
        case ATTRIBUTE_EXACT_THREADS:
            has_bounds = true;
            break;
        case ATTRIBUTE_MOST_REGISTERS:
            function->most_registers = attribute.value;
            break;
        case ATTRIBUTE_TOOLKIT:
            marks_spills |= read_at(attribute.data, 0, &toolkit, sizeof toolkit) &&
                            toolkit >= FIRST_TOOLKIT_THAT_MARKS_SPILLS;
            break;
        case ATTRIBUTE_ANNOTATIONS:
            mark_spills(attribute.data, is_spill, function->count);
            marks_spills = true;
            break;
        default:
            break;
        }
    }
    function->is_spill =
        function->count && (marks_spills || infer_spills(function, is_spill)) ? is_spill : NULL;
    if (function->most_registers < SASS_ZERO)
        function->cap = has_bounds ? CAP_OF_LAUNCH_BOUNDS : CAP_OF_OPTION;
}

const struct gpu_function *gpu_function_get(const struct catalog *catalog, uint64_t id)
{
    struct definition *definition = catalog_find(catalog, RECORD_CODE, id);

    if (!definition || definition->derived)
        return definition ? definition->derived : NULL;

    struct gpu_function *function = ARENA_NEW(catalog->arena, struct gpu_function);

    function->record = &definition->record.code;
    function->symbol = catalog_string_or(catalog, function->record->name, "(unnamed)");
    decode(catalog, function);
    read_attributes(catalog, function);
    return definition->derived = function;
}

static uint64_t name_of_callee(const struct record *caller, uint32_t index)
{
    const uint8_t *in = caller->data, *end = in + caller->size;
    uint64_t offset, name;

    while (in != end && (in = codec_get_number(in, end, &offset)) &&
           (in = codec_get_number(in, end, &name)))
        if (offset / SASS_SIZE == index)
            return name;
    return 0;
}

/* A later record of one function has more than an earlier one, so the searches run backwards. */
const struct gpu_function *gpu_function_callee(const struct catalog *catalog,
                                               const struct gpu_function *caller, uint32_t index)
{
    uint64_t name = name_of_callee(catalog_get(catalog, RECORD_CODE, caller->record->id), index);

    for (uint64_t id = catalog->by_type[RECORD_CODE].count; name && id; id--) {
        const struct record_code *code = &catalog_get(catalog, RECORD_CODE, id)->code;

        if (code->name == name && code->cubin == caller->record->cubin)
            return gpu_function_get(catalog, id);
    }
    return NULL;
}

const struct gpu_function *gpu_function_launched(const struct catalog *catalog,
                                                 const struct record_shape *shape)
{
    for (uint64_t id = catalog->by_type[RECORD_KERNEL_CODE].count; id; id--) {
        const struct record_kernel_code *link =
            &catalog_get(catalog, RECORD_KERNEL_CODE, id)->kernel_code;

        if (link->name == shape->name && link->registers == shape->registers)
            return gpu_function_get(catalog, link->code);
    }
    return NULL;
}
