#include "report/analyses/account.h"

#include <stdlib.h>

enum { FEWEST_GAPS_TO_RECUR = 6, GAPS_OF_A_LOOP = 32, STEPS_FOR_A_GAP = 8 };

static const struct {
    const char *kind, *words;
    bool has_line;
} activities[ACTIVITIES] = {
    [DOING_GPU_WORK] = {"gpu", "GPU"},
    [DOING_HOST_CODE] = {"host", "host code", true},
    [DOING_UNSAMPLED] = {"host", "host", true},
    [DOING_FILE_IO] = {"host", "file I/O", true},
    [DOING_COMPILING] = {"host", "compiling", true},
    [DOING_SLEEP] = {"blocked", "sleep", true},
    [DOING_LOCK_WAIT] = {"blocked", "lock", true},
    [DOING_PEER_WAIT] = {"blocked", "pipe or socket", true},
    [DOING_OTHER_WAIT] = {"blocked", "blocked", true},
    [DOING_MPI] = {"blocked", "MPI", true},
    [DOING_COMMUNICATION] = {"communication", "communication", true},
    [DOING_TURN_WAIT] = {"other-turn", "GPU, another rank"},
    [DOING_RANK_WAIT] = {"rank-wait", "other ranks", true},
    [DOING_CUDA_CALL] = {"cuda-call", "CUDA call", true},
    [DOING_LAUNCHING] = {"launching", "launching"},
    [DOING_QUEUED] = {"launching", "queued work"},
    [DOING_PROGRAM_LOAD] = {"startup", "loading the program"},
    [DOING_IMPORTS] = {"startup", "imports"},
    [DOING_CUDA_START] = {"startup", "CUDA start-up"},
    [DOING_MPI_START] = {"startup", "MPI start-up"},
    [DOING_LOADING] = {"startup", "loading GPU code"},
    [DOING_EXIT] = {"startup", "exiting"},
    [DOING_CUPROF] = {"cuprof", "cuprof"},
    [DOING_UNEXPLAINED] = {"unexplained", "unexplained"},
};

const char *account_kind(enum activity activity)
{
    return activities[activity].kind;
}

const char *account_words(enum activity activity)
{
    return activities[activity].words;
}

bool account_is_set_up(enum activity activity)
{
    return strcmp(account_kind(activity), "startup") == 0;
}

uint64_t account_set_up_ns(const struct account *account)
{
    uint64_t ns = 0;

    for (enum activity activity = 0; activity < ACTIVITIES; activity++)
        ns += account_is_set_up(activity) ? account->by_activity[activity] : 0;
    return ns;
}

/* Whether a charge belongs to the main loop, or to another that runs as often. */
static bool is_in_loop(const struct steps *steps, const struct charge *charge)
{
    return !steps->count || occurrences_gaps(&charge->when) >= GAPS_OF_A_LOOP ||
           steps_meet(steps, &charge->when);
}

/*
 * A sample in a short gap speaks for all gaps of about that length. Clocks show whether those fit
 * in a usual step, and are so many that a good part of the steps must have one.
 */
struct steady_part account_steady_part(const struct account *account, const struct charge *charge)
{
    const struct charges *charges = &account->idle->charges;
    const struct steps *steps = account->steps;
    uint64_t needed = larger(FEWEST_GAPS_TO_RECUR, steps->count / STEPS_FOR_A_GAP);
    uint64_t longest_ns = FIRST_CLASS_NS;
    struct steady_part part = {0};

    if (!steps_meet(steps, &charge->when))
        return part;
    for (size_t size = 0; size < GAP_CLASSES && longest_ns / CLASS_RATIO < steps->median_ns;
         size++, longest_ns *= CLASS_RATIO) {
        uint64_t all_ns = charges->classes[size].ns;
        uint64_t ns = charges_class_ns(charges, charge, size);

        if (all_ns / longest_ns >= needed) {
            part.ns += ns;
            part.gaps += ns / longest_ns;
        }
    }
    return part;
}

/* Of a charge of the main loop, the time before its first steady step. */
static uint64_t early_ns(const struct account *account, const struct charge *charge)
{
    return account->steps->count && steps_meet(account->steps, &charge->when)
               ? smaller(charge->ns,
                         charge->first_gap_ns + *SIDE_READ(account->early_by_charge, charge->index))
               : 0;
}

/*
 * A step of the warm-up does a steady step's work too. So does the one that leads up to the first
 * marker, and the last marker has none after it.
 */
static uint64_t less_warm_up(const struct steps *steps, uint64_t ns, uint64_t early)
{
    uint64_t steady = since(early, ns);

    return steady + smaller(early, scaled(steady, steps->warm_up + 1, since(1, steps->count)));
}

uint64_t account_recurring_ns(const struct account *account, const struct charge *charge)
{
    return is_in_loop(account->steps, charge)
               ? less_warm_up(account->steps, charge->ns, early_ns(account, charge))
               : 0;
}

struct grouping {
    struct account *account;
    struct arena *arena, scratch;
    struct map drivers; /* functions from which GPU work is launched, directly or not */
    struct map entries;
    SIDE_TABLE(bool) launches_at_line;
};

static void **function_slot(struct map *map, struct arena *arena, const struct frame *frame)
{
    const char *name = frame->function ? frame->function : "",
               *file = frame->is_script && frame->file ? frame->file : "";
    const uint64_t key[] = {XXH3_64bits(name, strlen(name)), XXH3_64bits(file, strlen(file)),
                            frame->function ? 0 : frame->offset};

    return map_slot(map, arena, key, sizeof key);
}

static void note_driver(struct grouping *grouping, const struct stack *stack)
{
    FRAMES_EACH(frame, stack->frames)
        if (frame_is_users(frame))
            *function_slot(&grouping->drivers, &grouping->scratch, frame) = grouping;
}

/* Set for a line of the user's that has launched through a package, at any of that one's lines. */
static void **driving_slot(struct grouping *grouping, const struct line *line)
{
    return map_text_slot(&grouping->drivers, &grouping->scratch,
                         frame_label(&grouping->scratch, line->location.frame));
}

static void find_drivers(struct grouping *grouping)
{
    VEC_EACH(kernel, grouping->account->kernels->by_kernel) {
        for (size_t i = 0; *kernel && i < (*kernel)->stacks.count; i++) {
            const struct stack *stack = (*kernel)->stacks.at[i]->stack;

            note_driver(grouping, stack);
            *SIDE_ENTRY(&grouping->scratch, grouping->launches_at_line, stack->line->index) = true;
            if (stack->line->location.inside)
                *driving_slot(grouping, stack->line) = grouping;
        }
    }
    VEC_EACH(call, grouping->account->idle->calls->list)
        if (api_can_wait((*call)->api))
            note_driver(grouping, (*call)->stack);
}

/* Going in from the outermost: the last of the user's frames whose function drives the GPU. */
static const struct frame *anchor_of(struct grouping *grouping, const struct stack *stack)
{
    const struct frame *anchor = NULL;

    for (size_t i = stack->frames.count; i-- > 0;) {
        const struct frame *frame = frames_at(&stack->frames, i);

        if (!frame_is_users(frame))
            continue;
        if (!*function_slot(&grouping->drivers, &grouping->scratch, frame))
            return anchor ? anchor : frame;
        anchor = frame;
    }
    return anchor ? anchor : stack->line->location.frame;
}

/* Whether a sample in a brief gap was on its way to the next launch: a graph would remove it. */
static bool is_dispatch(struct grouping *grouping, const struct charge *charge)
{
    const struct line *line = charge->stack->line;
    const struct frame *frame = line->location.frame;
    bool is_below_launch = frame &&
                           (*SIDE_READ(grouping->launches_at_line, line->index) ||
                            (frame->is_script && *driving_slot(grouping, line))) &&
                           (frame->is_script || frame != frames_at(&charge->stack->frames, 0));

    if (activity_framework_wait(&charge->stack->frames))
        return true;
    if (charge->activity == DOING_CUDA_CALL)
        return is_below_launch && !activity_is_set_up(activity_entry_point(&charge->stack->frames));
    return (charge->activity == DOING_HOST_CODE || charge->activity == DOING_LOCK_WAIT) &&
           (is_below_launch || line->location.is_framework) &&
           !activity_is_in_data_loader(&charge->stack->frames);
}

static struct entry *entry_for(struct grouping *grouping, struct entry wanted, const char *key)
{
    void **slot = map_text_slot(&grouping->entries, &grouping->scratch,
                                arena_format(&grouping->scratch, "%d %s %s", wanted.activity,
                                             wanted.call ? wanted.call : "", key));

    if (!*slot) {
        *slot = memcpy(ARENA_NEW(grouping->arena, struct entry), &wanted, sizeof wanted);
        VEC_PUSH(grouping->arena, grouping->account->entries, *slot);
    }
    return *slot;
}

static bool is_at_its_call(enum activity activity)
{
    return activity == DOING_CUDA_CALL || activity == DOING_UNSAMPLED ||
           activity == DOING_COMMUNICATION;
}

static struct entry *entry_of(struct grouping *grouping, enum activity activity,
                              const struct charge *charge)
{
    const struct stack *stack = charge->stack;
    struct entry wanted = {activity};

    if (charge->call) {
        wanted.call = charge->call->name;
        wanted.api = charge->call->api;
    }
    if (activity == DOING_COMPILING)
        wanted.call = activity_compiler(&stack->frames) ? activity_compiler(&stack->frames) : "PTX";
    if (activity == DOING_CUDA_CALL && (!charge->call || stack->line->location.library))
        wanted.call = activity_entry_point(&stack->frames) ? activity_entry_point(&stack->frames)
                                                           : wanted.call;
    if (!activities[activity].has_line || !stack->frames.count)
        return entry_for(grouping, wanted, "");
    if (is_at_its_call(activity)) {
        wanted.label = stack->line->label;
        return entry_for(grouping, wanted, wanted.label);
    }

    /* A loop in the driving function itself spreads over many lines, and is one thing to fix. */
    const struct frame *anchor = anchor_of(grouping, stack);
    bool is_own_loop =
        anchor == frames_at(&stack->frames, 0) && !anchor->is_script && anchor->function;

    wanted.label = anchor == frames_users(&stack->frames, 0) && stack->line->location.inside
                       ? location_place(grouping->arena, &stack->line->location)
                       : frame_label(grouping->arena, anchor);
    return entry_for(grouping, wanted, is_own_loop ? anchor->function : wanted.label);
}

static void add(struct grouping *grouping, enum activity activity, const struct charge *charge,
                uint64_t ns)
{
    if (!ns)
        return;

    struct entry *entry = entry_of(grouping, activity, charge);

    entry->ns += ns;
    grouping->account->by_activity[activity] += ns;
    if (is_in_loop(grouping->account->steps, charge)) {
        entry->recurring_ns += ns;
        if (activity == charge->activity)
            entry->early_ns += smaller(ns, early_ns(grouping->account, charge));
        occurrences_merge(&entry->when, &charge->when);
    }
    if (activity == charge->activity)
        VEC_PUSH(grouping->arena, entry->charges, charge);
}

/*
 * With nothing else known, the briefest gaps are the launches' own pace. It is slower where it
 * includes waking from a framework's own waits.
 */
static uint64_t unsampled_pace_ns(const struct charge *charge, bool hides_waits)
{
    enum { CLASSES_TO_16_US = 2, CLASSES_TO_256_US = 4 };
    uint64_t ns = 0;

    for (size_t size = 0; size < (hides_waits ? CLASSES_TO_256_US : CLASSES_TO_16_US); size++)
        ns += charge->ended_ns[size];
    return smaller(charge->ns, ns);
}

static void add_charge(struct grouping *grouping, const struct charge *charge)
{
    struct account *account = grouping->account;
    bool is_unsampled = charge->activity == DOING_UNSAMPLED;
    bool hides_waits = activity_hides_waits(&charge->stack->line->location);
    uint64_t dispatch = is_unsampled                    ? unsampled_pace_ns(charge, hides_waits)
                        : is_dispatch(grouping, charge) ? charge->brief_ns
                                                        : 0;
    uint64_t rest = charge->ns - dispatch;

    if (!is_unsampled || hides_waits) {
        account->brief_ns += charge->brief_ns;
        account->dispatch_ns += smaller(dispatch, charge->brief_ns);
    }
    add(grouping, DOING_LAUNCHING, charge, dispatch);
    add(grouping,
        is_unsampled && !charge->stack->frames.count ? DOING_UNEXPLAINED : charge->activity, charge,
        rest);
    if (!activities[charge->activity].has_line || is_unsampled || !charge->stack->frames.count)
        return;
    *SIDE_ENTRY(grouping->arena, account->by_line, charge->stack->line->index) += rest;
    if (charge->when.first < account->idle->startup->before_ns)
        account->early_host_ns =
            smaller(account->early_host_ns + rest, account->idle->startup->before_ns);
}

struct hot_spot {
    uint64_t ns, most;
    const struct charge *heaviest;
};

/* Where a line calls a package that works on the host: that package's line which took most. */
static void find_hottest_in_package(struct grouping *grouping, struct entry *entry)
{
    struct map spots = {0};

    VEC_EACH(each, entry->charges) {
        const struct frame *frame = frames_in_package(&(*each)->stack->frames);

        if (!frame)
            continue;

        const char *label = frame_label(&grouping->scratch, frame);
        void **slot = map_text_slot(&spots, &grouping->scratch, label);
        uint64_t *ns = *slot ? *slot : (*slot = ARENA_NEW(&grouping->scratch, uint64_t));

        if ((*ns += (*each)->ns) > larger(entry->hottest_ns, entry->ns / 2)) {
            entry->hottest = frame_label(grouping->arena, frame);
            entry->hottest_ns = smaller(*ns, entry->ns);
        }
    }
}

/* The user's innermost function that took most, named by its heaviest stack. */
static void find_hottest(struct grouping *grouping, struct entry *entry)
{
    const struct hot_spot *best = NULL;
    struct map spots = {0};

    VEC_EACH(each, entry->charges) {
        const struct charge *charge = *each;
        const struct frame *frame = charge->stack->line->location.frame;

        if (!frame)
            continue;

        void **slot = function_slot(&spots, &grouping->scratch, frame);
        struct hot_spot *spot =
            *slot ? *slot : (*slot = ARENA_NEW(&grouping->scratch, struct hot_spot));
        uint64_t at_line = *SIDE_READ(grouping->account->by_line, charge->stack->line->index);

        spot->ns += charge->ns;
        if (!spot->heaviest || at_line > spot->most ||
            (at_line == spot->most && charge->ns > spot->heaviest->ns)) {
            spot->most = at_line;
            spot->heaviest = charge;
        }
        if (!best || spot->ns > best->ns)
            best = spot;
    }
    if (!best || !activities[entry->activity].has_line)
        return;
    entry->stack = best->heaviest->stack;
    if (best->heaviest->call)
        entry->stack = callers_heaviest(&grouping->account->idle->calls->callers, grouping->arena,
                                        entry->stack->line)
                           .stack;
    if (is_at_its_call(entry->activity))
        return;

    const struct frame *anchor = anchor_of(grouping, entry->stack),
                       *hottest = entry->stack->line->location.frame;

    const char *outer = frame_label(grouping->arena, anchor),
               *inner = frame_label(grouping->arena, hottest);

    entry->label = strcmp(outer, inner) == 0 ? entry->stack->line->label : outer;
    if (strcmp(outer, inner) != 0) {
        entry->hottest = inner;
        entry->hottest_ns = smaller(best->ns, entry->ns);
    } else if (!entry->stack->line->location.inside) {
        find_hottest_in_package(grouping, entry);
    }
}

static int by_time(const void *left, const void *right)
{
    const struct entry *a = *(struct entry *const *)left, *b = *(struct entry *const *)right;

    return a->ns != b->ns ? descending(a->ns, b->ns) : descending(b->when.first, a->when.first);
}

void account_sort(struct account *account)
{
    if (account->entries.count)
        qsort(account->entries.at, account->entries.count, sizeof(struct entry *), by_time);
}

/* Few samples do not show that an entry recurs, but the gaps that they fell in may. */
static uint64_t most_recurring_ns(const struct account *account, const struct entry *entry)
{
    uint64_t ns = 0;

    if (occurrences_gaps(&entry->when) >= FEWEST_GAPS_TO_RECUR)
        return entry->ns;
    VEC_EACH(charge, entry->charges)
        ns += account_steady_part(account, *charge).ns;
    return ns;
}

static void finish(void *state, struct replay *replay)
{
    struct account *account = state;
    struct grouping grouping = {account, &replay->arena};
    struct charge plain = {.stack = replay_stack(replay, 0)};
    uint64_t charged = 0;

    if (!replay_saw_gpu(replay))
        return;
    find_drivers(&grouping);
    VEC_EACH(part, account->idle->charges.early)
        if (part->time < account->steps->start_ns)
            *SIDE_ENTRY(&replay->arena, account->early_by_charge, part->charge->index) += part->ns;
    add(&grouping, DOING_GPU_WORK, &plain, account->idle->busy_ns);
    VEC_EACH(charge, account->idle->charges.list)
        add_charge(&grouping, *charge);
    VEC_EACH(each, account->entries) {
        struct entry *entry = *each;

        find_hottest(&grouping, entry);
        entry->recurring_ns =
            smaller(less_warm_up(account->steps, entry->recurring_ns, entry->early_ns),
                    most_recurring_ns(account, entry));
        charged += entry->ns;
    }
    add(&grouping, DOING_UNEXPLAINED, &plain, since(charged, replay_wall_ns(replay)));
    account_sort(account);
    arena_free(&grouping.scratch);
}

const struct analysis account_analysis = {.finish = finish};
