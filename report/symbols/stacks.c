#include "report/symbols/stacks.h"

#include "report/symbols/names.h"
#include "report/symbols/xla.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_FRAMES = 1024 };

static const struct symbols *unpack(struct catalog *catalog, const struct packed_symbols *packed)
{
    struct symbols *symbols = ARENA_NEW(catalog->arena, struct symbols);

    VEC_EACH(symbol, packed->frames)
        VEC_PUSH(catalog->arena, symbols->frames,
                 (struct symbol){catalog_string(catalog, symbol->function),
                                 catalog_string(catalog, symbol->file), (uint32_t)symbol->line,
                                 symbol->is_inlined});
    return symbols;
}

static void warn_once(struct resolver *resolver, const char *warning)
{
    VEC_EACH(earlier, resolver->warnings)
        if (strcmp(*earlier, warning) == 0)
            return;
    VEC_PUSH(resolver->catalog->arena, resolver->warnings, warning);
}

const struct mine *stacks_mine(struct resolver *resolver)
{
    return resolver->mine ? resolver->mine : (resolver->mine = mine_asked());
}

void stacks_adopt_mine(struct resolver *resolver, const char *text)
{
    const char *wanted = stacks_mine(resolver)->text;

    if (wanted && text && strcmp(wanted, text) == 0)
        return;
    resolver->mine = mine_from_text(resolver->catalog->arena, text);
    if (wanted)
        warn_once(resolver, "--keep has already put the earlier totals down to lines, so --mine "
                            "stays as it was when the program ran");
}

static struct binary *binary_of(struct resolver *resolver, struct definition *definition)
{
    const struct catalog *catalog = resolver->catalog;
    const struct record_module *module = &definition->record.module;
    const char *path = catalog_string_or(catalog, module->path, "?"), *name;

    if (definition->derived)
        return definition->derived;

    bool is_users =
        owners_of_module(path, &name) == OWNER_USER || mine_has_module(stacks_mine(resolver), path);

    definition->derived =
        binary_open(&(struct binary_identity){path, catalog_string(catalog, module->build_id),
                                              module->file_size, module->modified},
                    is_users);
    if (is_users && binary_problem(definition->derived))
        warn_once(resolver, arena_format(catalog->arena,
                                         "%s %s, so its frames are shown as offsets, not lines",
                                         path, binary_problem(definition->derived)));
    return definition->derived;
}

const struct symbols *stacks_symbols(struct resolver *resolver, struct raw_frame raw)
{
    static struct symbol nothing;
    static const struct symbols unknown = {{&nothing, 1}};
    struct catalog *catalog = resolver->catalog;
    const struct packed_symbols *packed = map_find(&catalog->symbols, &raw, sizeof raw);
    struct definition *module =
        catalog_find(catalog, RECORD_MODULE, raw.module - FRAME_MODULE_BASE);

    if (packed)
        return unpack(catalog, packed);
    /* A return address is just past its call, and may already be on the next line. */
    return module ? binary_resolve(binary_of(resolver, module), raw.offset - 1) : &unknown;
}

/* A frame as it is by itself, and then each other form that its callers and callees have given it.
 */
struct frame_form {
    struct frame frame;
    struct frame_form *next;
    size_t number; /* its index in the resolver's table, plus 1; 0 until a stack has it */
};

/* The frames at one address, inlined ones first. */
struct code_place {
    size_t count;
    bool is_interpreter;
    struct frame_form *forms;
};

static void make_forms(struct code_place *place, struct arena *arena, size_t count)
{
    place->forms = arena_alloc(arena, count * sizeof *place->forms);
    place->count = count;
}

static void fill_native(struct code_place *place, struct resolver *resolver, struct raw_frame raw)
{
    struct catalog *catalog = resolver->catalog;
    const struct record *module =
        catalog_get(catalog, RECORD_MODULE, raw.module - FRAME_MODULE_BASE);
    const struct symbols *symbols = stacks_symbols(resolver, raw);

    make_forms(place, catalog->arena, symbols->frames.count);
    for (size_t i = 0; i < place->count; i++) {
        const struct symbol *symbol = &symbols->frames.at[i];

        place->forms[i].frame = (struct frame){
            symbol->function, symbol->file, catalog_string(catalog, module->module.path),
            raw.offset,       symbol->line, symbol->is_inlined};
    }
    place->is_interpreter = owners_is_interpreter(&place->forms[place->count - 1].frame);
}

static void fill_script(struct code_place *place, struct catalog *catalog, uint64_t id)
{
    const struct record_script_frame *script =
        &catalog_get(catalog, RECORD_SCRIPT_FRAME, id)->script_frame;

    make_forms(place, catalog->arena, 1);
    place->count = !script->phase; /* a tag is no frame */
    place->forms[0].frame = (struct frame){catalog_string(catalog, script->function),
                                           catalog_string(catalog, script->file),
                                           .line = (uint32_t)script->line, .is_script = true};
}

static struct code_place *place_of(struct resolver *resolver, uint64_t index)
{
    struct code_place *place = SIDE_ENTRY(resolver->catalog->arena, resolver->places, index);
    struct raw_frame raw = resolver->catalog->frames.at[index];

    if (place->forms)
        return place;
    if (raw.module == FRAME_SCRIPT)
        fill_script(place, resolver->catalog, raw.offset);
    else
        fill_native(place, resolver, raw);
    for (size_t i = 0; i < place->count; i++) {
        struct frame *frame = &place->forms[i].frame;

        owners_identify(frame);
        frame->is_mine = mine_has_frame(stacks_mine(resolver), frame);
    }
    return place;
}

/* Returns the frame's index in the table. */
static size_t share(struct resolver *resolver, struct frame_form *form, const struct frame *frame)
{
    struct arena *arena = resolver->catalog->arena;

    for (; form->frame.owner != frame->owner || form->frame.owner_name != frame->owner_name ||
           form->frame.function != frame->function;
         form = form->next) {
        if (!form->next) {
            form->next = ARENA_NEW(arena, struct frame_form);
            form->next->frame = *frame;
        }
    }
    if (!form->number) {
        VEC_PUSH(arena, resolver->table.list, &form->frame);
        form->number = resolver->table.list.count;
    }
    return form->number - 1;
}

struct frames stacks_frames(struct resolver *resolver, const size_t *indexes, size_t count)
{
    uint32_t width = 1;

    for (size_t i = 0; i < count; i++)
        while (indexes[i] >> 8 * width)
            width++;

    uint8_t *bytes = arena_alloc(resolver->catalog->arena, count * width), *out = bytes;

    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < width; k++)
            *out++ = (uint8_t)(indexes[i] >> 8 * k);
    return (struct frames){&resolver->table, bytes, (uint32_t)count, width};
}

struct frames stacks_resolve(struct resolver *resolver, const struct stack_definition *stack)
{
    const struct raw_frame *raw = resolver->catalog->frames.at;
    uint64_t places[TRACE_MAX_DEPTH];
    struct frame_form *forms[MAX_FRAMES];
    struct frame frames[MAX_FRAMES];
    size_t depth = catalog_frames(stack, places);
    bool has_script = depth && raw[places[depth - 1]].module == FRAME_SCRIPT,
         in_interpreter = false;
    size_t shared[MAX_FRAMES], count = 0;

    for (size_t i = 0; i < depth; i++) {
        /* From the interpreter outwards, the Python frames tell it better. */
        if (in_interpreter && raw[places[i]].module != FRAME_SCRIPT)
            continue;

        struct code_place *place = place_of(resolver, places[i]);
        bool enters_interpreter = has_script && place->is_interpreter;

        for (size_t k = 0; k + enters_interpreter < place->count && count < MAX_FRAMES; k++) {
            forms[count] = &place->forms[k];
            frames[count++] = place->forms[k].frame;
        }
        in_interpreter |= enters_interpreter;
    }
    owners_assign(frames, count);
    if (stacks_mine(resolver)->forms.count)
        mine_note_packages(frames, count);
    for (size_t i = 0; i < count; i++)
        shared[i] = share(resolver, forms[i], &frames[i]);
    return stacks_frames(resolver, shared, count);
}

bool frame_is_entry_point(const struct frame *frame)
{
    return frame->function && strcmp(frame->function, "_start") == 0;
}

bool frame_is_users(const struct frame *frame)
{
    return frame->owner == OWNER_USER && (frame->module || frame->file || frame->is_script) &&
           !frame_is_entry_point(frame);
}

bool frames_mention(const struct frames *frames, const char *part)
{
    FRAMES_EACH(frame, *frames)
        if ((frame->function && strstr(frame->function, part)) ||
            (frame->file && strstr(frame->file, part)))
            return true;
    return false;
}

const struct frame *frames_users(const struct frames *frames, size_t number)
{
    FRAMES_EACH(frame, *frames)
        if (frame_is_users(frame) && number-- == 0)
            return frame;
    return NULL;
}

/* With nothing of the user's, as in a library's own thread: the outermost telling frame. */
static const struct frame *fallback(const struct frames *frames)
{
    const struct frame *best = NULL;

    FRAMES_EACH(frame, *frames) {
        if (frame->is_script)
            return frame;
        if (!best || best->owner == OWNER_CUDA ||
            (frame->function && frame->owner >= OWNER_TEMPLATES))
            best = frame;
    }
    return best;
}

/* These are a framework's vocabulary: a line that uses them says by itself what it does. */
static bool is_part_of_framework(struct package_name package)
{
    static const char *const parts[] = {"flax", "optax",  "equinox",     "haiku",
                                        "chex", "einops", "torchvision", "torchaudio"};

    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strlen(parts[i]) == package.length &&
            memcmp(parts[i], package.start, package.length) == 0)
            return true;
    return false;
}

static bool is_in_package(const struct frame *frame)
{
    return frame->owner == OWNER_SYSTEM && owners_package_of(frame).start;
}

/* Decorators, such as torch.no_grad(), stand between a line and what it calls. */
static bool is_decorator(const struct frame *frame)
{
    return frame->is_script && frame->file && strstr(frame->file, "contextlib.py");
}

const struct frame *frames_in_package(const struct frames *frames)
{
    const struct frame *innermost = NULL, *called = NULL;

    FRAMES_EACH(frame, *frames) {
        if (frame_is_users(frame))
            return called && is_in_package(called) &&
                           !is_part_of_framework(owners_package_of(called))
                       ? innermost
                       : NULL;
        if (!innermost && is_in_package(frame))
            innermost = frame;
        if (!is_decorator(frame))
            called = frame;
    }
    return NULL;
}

struct location stacks_locate(struct arena *arena, const struct frames *frames)
{
    struct location location = {0};
    const struct frame *called = NULL;

    FRAMES_EACH(frame, *frames) {
        if (frame_is_users(frame)) {
            location.frame = frame;
            break;
        }
        if (frame->owner == OWNER_LIBRARY && !location.library)
            location.library = frame->owner_name;
        location.is_framework |= frame->owner == OWNER_FRAMEWORK;
        location.is_trial |= owners_tuner(frame) != NULL;
        if (frame->owner >= OWNER_TEMPLATES && (frame->function || frame->owner_name))
            called = frame;
    }
    if (location.is_framework)
        location.inside = frames_in_package(frames);
    if (location.is_trial)
        location.library = "autotuning";
    if (called && (called->owner == OWNER_FRAMEWORK || !called->function))
        location.through = called->owner_name;
    else if (called)
        location.through = names_plain(arena, called->function);
    if (!location.frame)
        location.frame = fallback(frames);
    return location;
}

const char *frame_label(struct arena *arena, const struct frame *frame)
{
    const char *function = frame->function ? names_function(arena, frame->function) : "";
    const char *comma = *function ? ", " : "";

    if (xla_is_thread_start(frame->function))
        return "a thread of XLA's";
    if (frame->file && strcmp(frame->file, "<cuprof>") == 0)
        return frame->function ? frame->function : frame->file;
    if (frame->file)
        return arena_format(arena, "%s%s%s:%" PRIu32, function, comma, names_basename(frame->file),
                            frame->line);
    return arena_format(arena, "%s%s%s%s0x%" PRIx64, function, comma,
                        frame->module ? names_basename(frame->module) : "",
                        frame->module ? "+" : "", frame->offset);
}

const char *location_place(struct arena *arena, const struct location *location)
{
    const struct frame *inside = location->inside;
    const char *label = location->frame ? frame_label(arena, location->frame) : "";

    if (!inside)
        return label;

    struct package_name package = owners_package_of(inside);

    return arena_format(arena, "%s (in %.*s, %s:%" PRIu32 ")", label, (int)package.length,
                        package.start, names_basename(inside->file), inside->line);
}

const char *location_label(struct arena *arena, const struct location *location)
{
    if (!location->frame)
        return "(no stack)";

    const char *label = location_place(arena, location);

    if (location->library)
        return arena_format(arena, "%s, for %s", location->library, label);
    return location->through && !location->inside && !xla_is_thread_start(location->frame->function)
               ? arena_format(arena, "%s (through %s)", label, location->through)
               : label;
}
