#include "report/views/events.h"

#include "common/trace/schema.h"
#include "report/tables/table.h"
#include "report/util/escape.h"

#include <inttypes.h>

#define SAY(...) arena_format(arena, __VA_ARGS__)
#define U "%" PRIu64
#define X "0x%" PRIx64

const char *event_name(struct profile *profile, const struct record *event)
{
    switch (event->type) {
    case RECORD_KERNEL:
        return kernels_shape(&profile->replay->kernels, event->kernel.shape)->kernel->short_name;
    case RECORD_COPY:
        return direction_names[event->copy.direction];
    case RECORD_CALL:
        return calls_name(profile->replay, &event->call);
    case RECORD_UVM:
        return uvm_names[event->uvm.kind];
    case RECORD_MARK:
        return catalog_string(&profile->replay->catalog, event->mark.name);
    case RECORD_THREAD_NAME:
        return catalog_string(&profile->replay->catalog, event->thread_name.name);
    default:
        return NULL;
    }
}

bool event_is_counted(const struct profile *profile, const struct record *event)
{
    if ((unsigned)event->type == EVENT_RELEASED)
        return false;
    switch (event->type) {
    case RECORD_KERNEL:
        return coverage_counts_work(&profile->replay->coverage,
                                    since(event->kernel.lead, event->time), event->time);
    case RECORD_COPY:
        return coverage_counts_work(&profile->replay->coverage,
                                    since(event->copy.lead, event->time), event->time);
    case RECORD_ALLOC:
        return !(event->alloc.flags & BLOCK_OUTSIDE) &&
               coverage_counts(&profile->replay->coverage, event->time);
    case RECORD_FREE:
        return !(event->free.flags & BLOCK_OUTSIDE) &&
               coverage_counts(&profile->replay->coverage, event->time);
    case RECORD_UVM:
        return unified_counts(profile->replay, event->time);
    case RECORD_THREAD_NAME:
        return true;
    default:
        return coverage_counts(&profile->replay->coverage, event->time);
    }
}

static const char *at(struct arena *arena, struct profile *profile, uint64_t stack)
{
    return stack ? SAY(" at %s", replay_stack(profile->replay, stack)->line->label) : "";
}

static const char *queue(struct arena *arena, const struct profile *profile, uint64_t id,
                         uint64_t correlation)
{
    const struct record_queue *record =
        &catalog_get(&profile->replay->catalog, RECORD_QUEUE, id)->queue;

    return SAY("device=" U " context=" U " stream=" U " correlation=" U, record->device,
               record->context, record->stream, correlation);
}

static const char *of_allocation(struct arena *arena, const struct allocation *allocation)
{
    return allocation ? SAY(" allocation=%s", allocation->site->label) : " allocation=(none)";
}

static const char *kernel_line(struct arena *arena, struct profile *profile,
                               const struct record_kernel *kernel)
{
    const struct shape *shape = kernels_shape(&profile->replay->kernels, kernel->shape);
    const struct record_shape *s = shape->record;

    return SAY("kernel    %s ns=" U " %s grid=" U "," U "," U " block=" U "," U "," U " shared=" U
               "+" U " registers=" U "%s%s%s%s",
               shape->kernel->short_name, kernel->duration,
               queue(arena, profile, kernel->queue, kernel->correlation), s->grid[0], s->grid[1],
               s->grid[2], s->block[0], s->block[1], s->block[2], s->static_shared,
               s->dynamic_shared, s->registers, kernel->flags & WORK_IN_GRAPH ? " graph" : "",
               kernel->flags & WORK_HAS_CHILDREN ? " parent" : "",
               kernel->flags & WORK_ESTIMATED ? " estimated" : "",
               at(arena, profile, kernel->stack));
}

static const char *uvm_line(struct arena *arena, struct profile *profile,
                            const struct record_uvm *uvm, const struct allocation *allocation)
{
    const char *code = unified_fault_label(profile->replay, uvm);
    const char *detail =
        uvm->kind == UVM_CPU_FAULT ? SAY("in=%s", code ? code : "?")
        : uvm->kind == UVM_GPU_FAULT
            ? SAY("groups=" U " device=" U " ns=" U, uvm->value, uvm->source, uvm->duration)
            : SAY("bytes=" U " ns=" U " cause=%s from=%s to=%s", uvm->value, uvm->duration,
                  cause_names[uvm->cause],
                  uvm->kind == UVM_HTOD ? "host" : SAY("gpu" U, uvm->source),
                  uvm->kind == UVM_DTOH ? "host" : SAY("gpu" U, uvm->target));

    return SAY("uvm       %s address=" X " %s%s%s", uvm_names[uvm->kind], uvm->address, detail,
               of_allocation(arena, allocation),
               allocation ? SAY(" stack=%s", stack_words(arena, allocation->stack, true)) : "");
}

/* A record that has no wording of its own is listed as records.def describes it. */
static const char *plain_line(struct arena *arena, struct profile *profile,
                              const struct record *event)
{
    const struct record_schema *schema = &record_schemas[event->type];
    const char *line = schema->name ? SAY("%-9s", schema->name) : NULL;

    for (size_t i = 1; i < RECORD_MAX_FIELDS && schema->fields[i].name; i++) {
        const struct field_schema *field = &schema->fields[i];
        uint64_t value = event->field[i];

        if (field->kind == FIELD_STACK)
            line = SAY("%s%s", line, at(arena, profile, value));
        else if (field->kind == FIELD_STRING)
            line = SAY("%s %s=%s", line, field->name,
                       catalog_string_or(&profile->replay->catalog, value, ""));
        else
            line = SAY(field->kind == FIELD_ADDRESS ? "%s %s=" X : "%s %s=" U, line, field->name,
                       value);
    }
    return line;
}

static const char *block_word(uint64_t flags)
{
    if (flags & BLOCK_IN_GRAPH)
        return " graph";
    return flags & BLOCK_HIT ? " pool-hit" : flags & BLOCK_KEPT ? " kept" : "";
}

static const char *memory_line(struct arena *arena, struct profile *profile,
                               const struct record *event, const struct allocation *allocation)
{
    static const char *const pool_events[POOL_EVENTS] = {"evicted", "expired", "trimmed",
                                                         "dropped", "retried", "renewed"};
    const struct record_alloc *alloc = &event->alloc;
    const struct record_alloc_failed *failed = &event->alloc_failed;

    switch (event->type) {
    case RECORD_ALLOC:
        return SAY("alloc     %s %s address=" X " bytes=" U " ns=" U " thread=" U "%s%s",
                   api_names[alloc->api], memory_names[alloc->memory], alloc->address, alloc->bytes,
                   alloc->duration, alloc->thread, block_word(alloc->flags),
                   at(arena, profile, alloc->stack));
    case RECORD_FREE:
        return SAY("free      %s address=" X " ns=" U " thread=" U "%s%s",
                   api_names[event->free.api], event->free.address, event->free.duration,
                   event->free.thread, block_word(event->free.flags),
                   of_allocation(arena, allocation));
    case RECORD_ALLOC_FAILED:
        return SAY("failed    %s bytes=" U " error=" U " free=" U "%s", api_names[failed->api],
                   failed->bytes, failed->error, failed->free, at(arena, profile, failed->stack));
    case RECORD_NAME:
        return SAY("name      address=" X "%s", event->name.address,
                   of_allocation(arena, allocation));
    case RECORD_CONTEXT_END:
        return "context   ended";
    case RECORD_POOL:
        return SAY("pool      %s %s bytes=" U, pool_events[event->pool.event],
                   memory_names[event->pool.memory], event->pool.bytes);
    case RECORD_MEMORY_INFO:
        return SAY("in-use    device=" U " bytes=" U, event->memory_info.device,
                   event->memory_info.used);
    case RECORD_LIMIT:
        return SAY("limit     %s bytes=" U " device=" U "%s", limit_names[event->limit.kind],
                   event->limit.value, event->limit.device, at(arena, profile, event->limit.stack));
    case RECORD_USE:
        return event->use.address ? SAY("use       address=" X "%s", event->use.address,
                                        of_allocation(arena, allocation))
                                  : NULL;
    case RECORD_MODULE_USE:
        return NULL;
    default:
        return plain_line(arena, profile, event);
    }
}

static const char *sample_line(struct arena *arena, struct profile *profile,
                               const struct record_samples *samples)
{
    const struct catalog *catalog = &profile->replay->catalog;
    const struct record_instruction *place =
        &catalog_get(catalog, RECORD_INSTRUCTION, samples->instruction)->instruction;
    const char *file = catalog_string(catalog, place->file);

    return SAY("samples   %s offset=" X " stall=%s count=" U "%s",
               kernels_find(&profile->replay->kernels, place->function)->short_name, place->offset,
               catalog_string_or(catalog, samples->reason, "unknown"), samples->count,
               file ? SAY(" at %s:" U, file, place->line) : "");
}

static const char *line_of(struct arena *arena, struct profile *profile, const struct record *event,
                           const struct allocation *allocation)
{
    static const char *const hash_kinds[HASH_KINDS] = {"upload", "download", "device"};
    const struct catalog *catalog = &profile->replay->catalog;
    const struct record_copy *copy = &event->copy;
    const struct scope *scope;

    switch (event->type) {
    case RECORD_KERNEL:
        return kernel_line(arena, profile, &event->kernel);
    case RECORD_COPY:
        return SAY(
            "copy      %s bytes=" U " ns=" U " %s%s%s%s%s", direction_names[copy->direction],
            copy->bytes, copy->duration, queue(arena, profile, copy->queue, copy->correlation),
            copy->host ? " " : "", copy->host ? host_memory_names[copy->host] : "",
            copy->flags & WORK_ESTIMATED ? " estimated" : "", at(arena, profile, copy->stack));
    case RECORD_UVM:
        return uvm_line(arena, profile, &event->uvm, allocation);
    case RECORD_CALL:
        return SAY("call      %s ns=" U " thread=" U "%s",
                   calls_name(profile->replay, &event->call), event->call.duration,
                   event->call.thread, at(arena, profile, event->call.stack));
    case RECORD_RANGE:
        scope = scopes_find(&profile->replay->scopes, event->range.scope);
        return SAY("range     %s thread=" U " %s", event->range.is_end ? "end" : "begin",
                   event->range.thread, scope ? scope->label : "");
    case RECORD_MARK:
        scope = scopes_find(&profile->replay->scopes, event->mark.scope);
        return SAY("mark      thread=" U " %s%s%s", event->mark.thread, scope ? scope->label : "",
                   scope ? " > " : "", catalog_string_or(catalog, event->mark.name, ""));
    case RECORD_THREAD_NAME:
        return SAY("thread    thread=" U " %s", event->thread_name.thread,
                   catalog_string_or(catalog, event->thread_name.name, ""));
    case RECORD_SPAN:
        return SAY("start-up  %s ns=" U " %s%s", span_names[event->span.kind], event->span.duration,
                   startup_span_name(profile->replay, &event->span),
                   at(arena, profile, event->span.flags & SPAN_LAZY ? 0 : event->span.stack));
    case RECORD_HASH:
        return SAY("hash      %s address=" X " bytes=" U " xxh3=%016" PRIx64,
                   hash_kinds[event->hash.kind], event->hash.device_address, event->hash.bytes,
                   event->hash.hash);
    case RECORD_WINDOW:
        return event->window.is_open ? "window    open" : "window    closed";
    case RECORD_NOTE:
        return SAY("note      %s", catalog_string_or(catalog, event->note.text, ""));
    case RECORD_LOSS:
        return SAY("lost      records=" U, event->loss.count);
    case RECORD_SAMPLES:
        return sample_line(arena, profile, &event->samples);
    case RECORD_SAMPLE_TOTALS:
        return SAY("sampled   total=" U " dropped=" U " period=" U, event->sample_totals.total,
                   event->sample_totals.dropped, event->sample_totals.period);
    default:
        return memory_line(arena, profile, event, allocation);
    }
}

void event_print(void *out, struct profile *profile, const struct record *event,
                 const struct allocation *allocation)
{
    struct arena arena = {0};
    const char *line =
        event_is_counted(profile, event) ? line_of(&arena, profile, event, allocation) : NULL;

    if (line) {
        fprintf(out, "%4" PRIu64 ".%09" PRIu64 "  ", event->time / NS_PER_S,
                event->time % NS_PER_S);
        escape_write(out, line, FOR_TERMINAL);
        fputc('\n', out);
    }
    arena_free(&arena);
}
