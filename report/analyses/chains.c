#include "report/analyses/chains.h"

#include "report/analyses/attention.h"

/* A loop of nothing but passes is cut into chains of this length. */
enum { MOST_PASSES = 32 };

/* A smaller tensor stays in the cache, and its kernel costs no more than a launch. */
enum { SMALLEST_TEMPORARY = 1 << 20 };

/* In a longer time between two launches, the host has done more than call an operator. */
#define LONGEST_DISPATCH_NS (250 * NS_PER_US)

static enum kernel_role role_of(struct chains *chains, struct replay *replay,
                                const struct kernel *kernel)
{
    bool is_known = kernel->index < chains->roles.count && chains->roles.at[kernel->index];
    enum kernel_role *role = SIDE_ENTRY(&replay->arena, chains->roles, kernel->index);

    if (!is_known)
        *role = kernel_role_of(kernel->name);
    return *role;
}

/* Clipping and unscaling gradients are in the optimizer's phase too, and stay when it is fused. */
static bool is_update(struct chains *chains, struct replay *replay, const struct stack *stack)
{
    if (stack->phase != PHASE_OPTIMIZER)
        return false;

    bool is_known = stack->id < chains->updates.count && chains->updates.at[stack->id];
    bool *is_in_step = SIDE_ENTRY(&replay->arena, chains->updates, stack->id);

    if (!is_known)
        *is_in_step = frames_mention(&stack->frames, "/torch/optim/");
    return *is_in_step;
}

static const struct record_product *product_of(const struct replay *replay, uint64_t id)
{
    const struct definition *found = catalog_find(&replay->catalog, RECORD_PRODUCT, id);

    return found ? &found->record.product : NULL;
}

static void add_total(struct chains *chains, struct arena *arena, struct chain_total more)
{
    const uint64_t key[] = {more.kind, more.stack->id};
    void **slot = map_slot(&chains->by_key, arena, key, sizeof key);
    struct chain_total *total = *slot;

    if (!total) {
        total = *slot = ARENA_NEW(arena, struct chain_total);
        *total = (struct chain_total){more.kind, more.stack};
        VEC_PUSH(arena, chains->totals, total);
    }
    chain_total_add(total, &more);
    chains->last_gains[more.kind] += since(more.fused_ns, more.ns);
}

#define ROLE_BIT(role) (1U << (role))

/* The first with one of these roles, or NULL. */
static const struct chain_pass *find_pass(struct chains *chains, struct replay *replay,
                                          const struct open_chain *open, unsigned roles)
{
    VEC_EACH(pass, open->passes)
        if (roles & ROLE_BIT(role_of(chains, replay, pass->kernel)))
            return pass;
    return NULL;
}

/* What stands next to a normalization often works in place, and so leaves no temporary to see. */
static bool hands_tensor_on(struct chains *chains, struct replay *replay,
                            const struct open_chain *open)
{
    return find_pass(chains, replay, open, ROLE_BIT(ROLE_POINTWISE) | ROLE_BIT(ROLE_MASKING)) &&
           (open->has_temporary ||
            find_pass(chains, replay, open,
                      ROLE_BIT(ROLE_NORMALIZATION) | ROLE_BIT(ROLE_NCHW_NORMALIZATION)));
}

/* A copy into a tensor that was there before is an assignment, which the program needs. */
static void add_copies(struct chains *chains, struct replay *replay, const struct open_chain *open,
                       enum kernel_role role, enum chain_kind kind)
{
    VEC_EACH(pass, open->passes)
        if (pass->bytes && role_of(chains, replay, pass->kernel) == role)
            add_total(chains, &replay->arena, chain_total_of(pass, 1, kind));
}

static void forget_passes(struct open_chain *open)
{
    open->passes.count = 0;
    open->has_temporary = false;
    open->before[0] = open->before[1] = (struct product_run){0};
}

/* Products need each head's matrix in one piece, and a fused kernel takes them as they lie. */
static uint64_t head_copies_ns(struct chains *chains, struct replay *replay,
                               const struct open_chain *open)
{
    uint64_t ns = 0;

    VEC_EACH(pass, open->passes)
        ns += pass->bytes && role_of(chains, replay, pass->kernel) == ROLE_STRIDED_COPY ? pass->ns
                                                                                        : 0;
    return ns;
}

static void end_chain(struct chains *chains, struct replay *replay, struct open_chain *open)
{
    if (open->attention)
        add_total(chains, &replay->arena,
                  (struct chain_total){CHAIN_ATTENTION, open->attention,
                                       .ns = head_copies_ns(chains, replay, open)});
    open->attention = NULL;
    if (!open->passes.count)
        return;

    bool is_fusible = hands_tensor_on(chains, replay, open),
         is_between_operators = open->passes.count < MOST_PASSES;

    if (is_fusible)
        add_total(chains, &replay->arena,
                  chain_total_of(open->passes.at, open->passes.count, CHAIN_ELEMENTWISE));
    if (is_between_operators && !is_fusible)
        add_copies(chains, replay, open, ROLE_CAST, CHAIN_CAST);
    if (is_between_operators)
        add_copies(chains, replay, open, ROLE_STRIDED_COPY, CHAIN_STRIDED_COPY);
    forget_passes(open);
}

static void add_attention_product(struct chains *chains, struct replay *replay,
                                  const struct open_chain *open, struct product_run run,
                                  uint64_t fused_ns)
{
    add_total(chains, &replay->arena,
              (struct chain_total){CHAIN_ATTENTION, open->attention, .launches = run.launches,
                                   .ns = run.ns, .fused_ns = fused_ns});
}

/* The backward pass has two products on either side of its softmax, in either order. */
static void try_attention(struct chains *chains, struct replay *replay, struct open_chain *open,
                          const struct record_product *next, uint64_t device)
{
    const struct chain_pass *softmax = find_pass(chains, replay, open, ROLE_BIT(ROLE_SOFTMAX));
    size_t maker = !attention_makes_scores(product_of(replay, open->before[0].product));
    const struct record_product *scores = product_of(replay, open->before[maker].product);

    if (!softmax || !attention_makes_scores(scores) || !attention_reads_scores(next, scores))
        return;

    struct chain_total sum = chain_total_of(open->passes.at, open->passes.count, CHAIN_ATTENTION);
    const struct chain_pass *mask = find_pass(chains, replay, open, ROLE_BIT(ROLE_MASKING));

    open->attention = sum.stack = softmax->stack;
    open->scores = sum.product = open->before[maker].product;
    sum.masked =
        mask && mask < softmax && scores->m == scores->n && softmax->stack->phase != PHASE_BACKWARD;
    add_total(chains, &replay->arena, sum);
    for (size_t i = 0; i < COUNT_OF(open->before); i++) {
        const struct record_product *product = product_of(replay, open->before[i].product);

        if (i == maker || attention_reads_scores(product, scores))
            add_attention_product(chains, replay, open, open->before[i],
                                  attention_fused_ns(product, &replay->catalog, device));
    }
    forget_passes(open);
}

static void on_product(struct chains *chains, struct replay *replay, struct open_chain *open,
                       const struct gpu_work *work, uint64_t id)
{
    const struct record_product *product = product_of(replay, id);
    bool is_first = work->flags & WORK_OPENS_PRODUCT;

    try_attention(chains, replay, open, product, work->device);
    if (open->attention && !open->passes.count &&
        attention_reads_scores(product, product_of(replay, open->scores))) {
        add_attention_product(chains, replay, open, (struct product_run){id, 1, work->duration},
                              is_first ? attention_fused_ns(product, &replay->catalog, work->device)
                                       : 0);
        return;
    }

    uint64_t copies_ns = open->attention ? 0 : head_copies_ns(chains, replay, open);

    end_chain(chains, replay, open);
    if (is_first || open->before[0].product != id) {
        open->before[1] = open->before[0];
        open->before[0] = (struct product_run){id, .ns = copies_ns};
    }
    open->before[0].launches++;
    open->before[0].ns += work->duration;
}

/*
 * A tensor that is freed right after a later pass was only handed on to it. If that is the pass
 * that made it, come round again, then a variable of a loop has merely been replaced.
 */
static void on_free(struct open_chain *open, uint64_t address)
{
    VEC_EACH(pass, open->passes) {
        const struct chain_pass *last = &open->passes.at[open->passes.count - 1];

        if (pass->address != address)
            continue;
        open->has_temporary |= pass->bytes >= SMALLEST_TEMPORARY && !chain_pass_repeats(pass, last);
        pass->address = 0;
    }
}

/* Gives the pass the largest tensor that was made since the launch before it. */
static void catch_up(struct open_chain *open, uint64_t launched, struct chain_pass *pass)
{
    for (const struct tensor_change *change; (change = tensor_lag_take(&open->tensors, launched));)
        if (!change->bytes) {
            on_free(open, change->address);
        } else if (change->bytes > pass->bytes) {
            pass->address = change->address;
            pass->bytes = change->bytes;
        }
}

static void on_optimizer(struct chains *chains, struct arena *arena, const struct chain_pass *pass)
{
    struct chain_total total = chain_total_of(pass, 1, CHAIN_OPTIMIZER);

    total.fused_ns = pass->ns / 2;
    *SIDE_ENTRY(arena, chains->optimizer_by_kernel, pass->kernel->index) += pass->ns;
    add_total(chains, arena, total);
}

/* These take about half as long for NHWC. */
static void on_nchw(struct chains *chains, struct arena *arena, const struct chain_pass *pass)
{
    add_total(chains, arena,
              (struct chain_total){CHAIN_IMAGE_LAYOUT, pass->stack, .ns = pass->ns,
                                   .fused_ns = pass->ns / 2});
}

static void on_pass(struct chains *chains, struct replay *replay, struct open_chain *open,
                    const struct chain_pass *pass)
{
    if (open->passes.count >= MOST_PASSES ||
        (open->passes.count && open->passes.at[0].stack->phase != pass->stack->phase))
        end_chain(chains, replay, open);
    VEC_PUSH(&replay->arena, open->passes, *pass);
}

static void on_kernel(struct chains *chains, struct replay *replay, const struct event *event)
{
    const struct gpu_work *work = &event->work;
    struct open_chain *open = SIDE_ENTRY(&replay->arena, chains->by_device, work->device);
    struct chain_pass pass = {replay_stack(replay, work->stack), work->shape->kernel,
                              work->duration};
    enum kernel_role role = role_of(chains, replay, pass.kernel);
    uint64_t product = event->record->kernel.product;

    if (work->stream != open->stream) {
        /* Communication, for one, runs beside a chain and does not end it. */
        if (role == ROLE_OTHER && !product)
            return;
        end_chain(chains, replay, open);
        open->stream = work->stream;
    }
    catch_up(open, work->launched, &pass);
    pass.host_ns = smaller(since(open->launched, work->launched), LONGEST_DISPATCH_NS);
    open->launched = work->launched;
    if (pass.stack->line->location.is_trial)
        return;
    if (role == ROLE_NCHW_NORMALIZATION || role == ROLE_NCHW_POOLING)
        on_nchw(chains, &replay->arena, &pass);
    if (role == ROLE_IMAGE_LAYOUT) {
        end_chain(chains, replay, open);
        add_total(chains, &replay->arena,
                  (struct chain_total){CHAIN_IMAGE_LAYOUT, pass.stack, 1, 1, pass.ns});
    } else if (product_of(replay, product)) {
        on_product(chains, replay, open, work, product);
    } else if (role != ROLE_OTHER && is_update(chains, replay, pass.stack)) {
        end_chain(chains, replay, open);
        on_optimizer(chains, &replay->arena, &pass);
    } else if (role == ROLE_OTHER || role == ROLE_MANY_TENSORS || role == ROLE_NCHW_POOLING) {
        end_chain(chains, replay, open);
        forget_passes(open);
    } else {
        on_pass(chains, replay, open, &pass);
    }
}

static HOT void observe(void *state, struct replay *replay, const struct event *event)
{
    struct chains *chains = state;
    const struct record_tensor *tensor = &event->record->tensor;

    if (!event->counts)
        return;
    if (event->type == RECORD_TENSOR) {
        tensor_lag_put(&SIDE_ENTRY(&replay->arena, chains->by_device, tensor->device)->tensors,
                       &replay->arena, tensor);
        return;
    }
    memset(chains->last_gains, 0, sizeof chains->last_gains);
    on_kernel(chains, replay, event);
}

/*
 * The heaviest pass moves three or four tensors of the parameters' size, and a fused kernel moves
 * the parameters, their gradients and their state once each way: five for SGD, and seven for Adam.
 */
uint64_t chains_fused_optimizer_ns(const struct chains *chains)
{
    enum { PERCENT_OF_HEAVIEST = 175 };
    uint64_t heaviest = 0;

    for (size_t kernel = 0; kernel < chains->optimizer_by_kernel.count; kernel++)
        heaviest = larger(heaviest, *SIDE_READ(chains->optimizer_by_kernel, kernel));
    return scaled(heaviest, PERCENT_OF_HEAVIEST, 100);
}

static void carry_open_chain(struct carry *carry, struct open_chain *open)
{
    CARRY(carry, open_chain, .stream = &open->stream, .launched = &open->launched,
          .has_temporary = &open->has_temporary, .attention = &open->attention,
          .scores = &open->scores);
    tensor_lag_carry(carry, &open->tensors);
    CARRY_VEC(carry, open_chain.passes, open->passes, pass)
        CARRY(carry, chain_pass, .stack = &pass->stack, .kernel = &pass->kernel, .ns = &pass->ns,
              .host_ns = &pass->host_ns, .address = &pass->address, .bytes = &pass->bytes);
    CARRY_ARRAY(carry, open_chain.before, open->before, i)
        CARRY(carry, product_run, .product = &open->before[i].product,
              .launches = &open->before[i].launches, .ns = &open->before[i].ns);
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct chains *chains = state;

    CARRY_LIST(carry, chains.totals, index, chains->totals.count, CARRY_MAX_INDEX, NULL) {
        struct chain_total total =
            carry->is_loading ? (struct chain_total){0} : *chains->totals.at[index];

        CARRY_BELOW(carry, chain_total.kind, total.kind, CHAIN_KINDS);
        if (CARRY(carry, chain_total, .stack = &total.stack, .count = &total.count,
                  .launches = &total.launches, .ns = &total.ns, .fused_ns = &total.fused_ns,
                  .bytes = &total.bytes, .product = &total.product, .host_ns = &total.host_ns,
                  .masked = &total.masked) &&
            carry->is_loading)
            add_total(chains, &replay->arena, total);
    }
    CARRY_TABLE(carry, chains.by_device, chains->by_device, open)
        carry_open_chain(carry, open);
    CARRY_SUMS(carry, chains.optimizer_by_kernel, chains->optimizer_by_kernel);
}

const struct analysis chains_analysis = {ON(RECORD_KERNEL) | ON(RECORD_TENSOR), observe,
                                         .name = "chains", .carry = carry_state,
                                         .measured = MEASURED_PRODUCTS};
