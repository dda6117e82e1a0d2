#include "report/analyses/startup.h"

#include "report/symbols/names.h"

/* Later ones are still timed. A program that loads more is not starting up. */
enum { MAX_LOADS = 1 << 14 };

#define SHORTEST_SAMPLER_START_NS (10 * NS_PER_MS)

const char *startup_span_name(struct replay *replay, const struct record_span *span)
{
    const struct catalog *catalog = &replay->catalog;
    const char *image =
        catalog_string(catalog, catalog_get(catalog, RECORD_MODULE, span->image)->module.path);

    if ((span->flags & SPAN_LAZY) && span->name)
        return kernels_find(&replay->kernels, span->name)->short_name;
    if ((span->flags & SPAN_LAZY) && span->stack)
        return replay_stack(replay, span->stack)->line->label;
    if (span->flags & SPAN_LAZY)
        return "code at its first use";
    return names_basename(catalog_string_or(catalog, span->name, image ? image : "code in memory"));
}

static struct phase *phase_of(struct startup *startup, struct replay *replay, enum span_kind kind,
                              const char *name)
{
    const uint64_t key[] = {kind, XXH3_64bits(name, strlen(name))};
    void **slot = map_slot(&startup->by_name, &replay->arena, key, sizeof key);

    if (!*slot) {
        struct phase *phase = *slot = ARENA_NEW(&replay->arena, struct phase);

        *phase = (struct phase){kind, name};
        VEC_PUSH(&replay->arena, startup->phases, phase);
    }
    return *slot;
}

static struct open_span *enclosing(struct startup *startup, uint64_t time)
{
    while (startup->open_count && startup->open[startup->open_count - 1].end <= time)
        startup->open_count--;
    return startup->open_count ? &startup->open[startup->open_count - 1] : NULL;
}

static void note_jit(struct startup *startup, const struct open_span *span, uint64_t ns)
{
    if (span->is_source)
        return;
    startup->needless_jits++;
    startup->needless_jit_ns += ns;
    if (!startup->jit_stack)
        startup->jit_stack = span->stack;
}

static void on_span(struct startup *startup, struct replay *replay, const struct record_span *span,
                    const char *name)
{
    bool counts = replay->coverage.is_open && coverage_counts(&replay->coverage, span->time);

    if (!startup->has_begun && counts)
        startup->before_ns = since(replay->coverage.cut.from, span->time);
    startup->has_begun = true;
    if (span->kind == SPAN_OWN && span->time + span->duration > startup->own_end) {
        startup->own_start = span->time;
        startup->own_end = span->time + span->duration;
    }
    if (!counts)
        return;

    const struct open_span *outer = enclosing(startup, span->time);
    bool inherits_name = outer && outer->phase->kind == SPAN_LOAD &&
                         (span->kind == SPAN_JIT || (span->flags & SPAN_LAZY));
    struct open_span open = {
        span->time + span->duration,
        phase_of(startup, replay, (enum span_kind)span->kind,
                 inherits_name ? outer->phase->name : name),
        (span->flags & SPAN_SOURCE) || (outer && outer->is_source),
        span->stack ? replay_stack(replay, span->stack)
        : outer     ? outer->stack
                    : NULL,
    };

    if (outer) {
        uint64_t shared = smaller(smaller(open.end, outer->end) - span->time, outer->phase->ns);

        outer->phase->ns -= shared;
        startup->ns[outer->phase->kind] -= shared;
    }
    open.phase->count += !outer || outer->phase != open.phase;
    open.phase->ns += span->duration;
    startup->ns[span->kind] += span->duration;
    startup->is_eager |= (span->flags & SPAN_EAGER) != 0;
    if (span->kind == SPAN_JIT)
        note_jit(startup, &open, span->duration);
    if (span->handle && startup->loads.count < MAX_LOADS)
        VEC_PUSH(&replay->arena, startup->loads,
                 (struct costly_load){span->handle, span->duration, name, open.stack});
    if (startup->open_count < MAX_OPEN_SPANS)
        startup->open[startup->open_count++] = open;
}

static void on_module_use(struct startup *startup, const struct record_module_use *use)
{
    /* The driver reuses handles, so it is the newest load with this one. */
    for (size_t i = startup->loads.count; i-- > 0;) {
        if (startup->loads.at[i].handle == use->handle) {
            startup->loads.at[i].is_used = true;
            return;
        }
    }
}

/*
 * CUPTI starts its PC sampler inside a context's first launch, and reports nothing of it. A launch
 * is otherwise this slow only behind a full queue, or for a load, which has a span of its own.
 */
static uint64_t sampler_start_in(const struct replay *replay, const struct record *record)
{
    bool is_first = !(replay->types_seen & ON(RECORD_KERNEL));
    bool is_idle = timelines_busy_until(&replay->timelines) + 20 * NS_PER_US < record->time;
    uint64_t ns = 0;

    if (record->type == RECORD_LAUNCH_COST && (is_first || is_idle))
        ns = record->launch_cost.own + record->launch_cost.duration;
    else if (record->type == RECORD_CALL && record->call.api == API_GRAPH_LAUNCH && is_first)
        ns = record->call.duration;
    return ns >= SHORTEST_SAMPLER_START_NS ? ns : 0;
}

static void observe(void *state, struct replay *replay, const struct event *event)
{
    const struct record *record = event->record;
    struct startup *startup = state;

    startup->sampler_start_ns =
        replay_measured(replay, MEASURED_SAMPLES) ? sampler_start_in(replay, record) : 0;
    if (event->type == RECORD_SPAN)
        on_span(startup, replay, &record->span, startup_span_name(replay, &record->span));
    else if (event->type == RECORD_MODULE_USE)
        on_module_use(startup, &record->module_use);
    else if (startup->sampler_start_ns)
        on_span(startup, replay,
                &(struct record_span){
                    .time = record->time, .duration = startup->sampler_start_ns, .kind = SPAN_OWN},
                "starting PC sampling");
}

static void carry_phase(struct carry *carry, struct startup *startup, struct replay *replay,
                        size_t index)
{
    struct phase *phase = carry->is_loading ? &(struct phase){0} : startup->phases.at[index];

    CARRY_BELOW(carry, phase.kind, phase->kind, SPAN_KINDS);
    if (!CARRY(carry, phase, .name = &phase->name))
        return;
    phase = phase_of(startup, replay, phase->kind, phase->name);
    carry_anchor(carry, phase);
    CARRY(carry, phase, .count = &phase->count, .ns = &phase->ns);
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct startup *startup = state;

    CARRY(carry, start_up, .is_eager = &startup->is_eager, .before_ns = &startup->before_ns,
          .own_start = &startup->own_start, .own_end = &startup->own_end,
          .needless_jits = &startup->needless_jits, .needless_jit_ns = &startup->needless_jit_ns,
          .jit_stack = &startup->jit_stack);
    CARRY_ARRAY(carry, start_up.ns, startup->ns, kind)
        CARRY(carry, sum, .value = &startup->ns[kind]);
    CARRY_EACH(carry, start_up.phases, startup->phases, index)
        carry_phase(carry, startup, replay, index);
    CARRY_VEC(carry, start_up.loads, startup->loads, load)
        CARRY(carry, load, .handle = &load->handle, .ns = &load->ns, .name = &load->name,
              .stack = &load->stack, .is_used = &load->is_used);
    CARRY_LIST(carry, start_up.open, depth, startup->open_count,
               smaller(startup->open_count + 1, MAX_OPEN_SPANS), NULL) {
        struct open_span *span = &startup->open[depth];

        startup->open_count += carry->is_loading;
        CARRY(carry, open_span, .end = &span->end, .phase = &span->phase,
              .is_source = &span->is_source, .stack = &span->stack);
    }
}

static void carry_standing(struct carry *carry, void *state, struct replay *replay)
{
    struct startup *startup = state;

    (void)replay;
    CARRY(carry, standing_start_up, .has_begun = &startup->has_begun);
}

const struct analysis startup_analysis = {
    ON(RECORD_SPAN) | ON(RECORD_MODULE_USE) | ON(RECORD_LAUNCH_COST) | ON(RECORD_CALL), observe,
    .name = "start-up", .carry = carry_state, .carry_standing = carry_standing};

uint64_t startup_total_ns(const struct startup *startup)
{
    return startup->before_ns + startup->ns[SPAN_DRIVER] + startup->ns[SPAN_CONTEXT] +
           startup->ns[SPAN_LOAD] + startup->ns[SPAN_JIT];
}

uint64_t startup_own_ns(const struct startup *startup, const struct replay *replay)
{
    return startup->ns[SPAN_OWN] +
           (replay->coverage.is_limited ? 0 : replay->header.progress.deep_ns);
}

uint64_t startup_less_own(const struct startup *startup, uint64_t end, uint64_t duration)
{
    uint64_t start = since(duration, end);
    uint64_t own = since(larger(start, startup->own_start), smaller(end, startup->own_end));

    return duration - own;
}
