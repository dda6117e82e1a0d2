#include "common/util/overlap.h"
#include "report/model/model.h"

#include <search.h>
#include <stdlib.h>

enum { PAGE = 4096, SMALLEST_STRIDE = 1 << 16, MAX_PROBES = 256 };

/* A migration this soon after a CPU fault is taken to be serving it. */
#define FAULT_SERVICE_NS (2 * NS_PER_MS)

/*
 * A block's crossings are counted on a sample of its pages: in each stride, the first to move.
 * Counting whole blocks would mistake a stream of different chunks for one array that bounces.
 */
struct pages {
    uint64_t stride;
    uint64_t stale_bytes; /* of a reused block: what the last owner may have left on the GPU */
    uint64_t cpu_waiting_since;
    struct probe {
        uint64_t address;
        uint32_t crossings;
        uint32_t last_kind;
    } * probes;
};

static uint64_t whole_pages(uint64_t bytes)
{
    return (bytes + PAGE - 1) / PAGE * PAGE;
}

static int compare_ranges(const void *left, const void *right)
{
    const struct block *a = left, *b = right;

    return overlap_order(a->address, a->extent, b->address, b->extent);
}

static struct block *find_overlap(struct model *model, uint64_t start, uint64_t end)
{
    struct block range;

    range.address = start;
    range.extent = end - start;

    struct block **found = tfind(&range, &model->unified.blocks, compare_ranges);

    return found ? *found : NULL;
}

static void free_pages(struct block *block)
{
    free(block->pages->probes);
    free(block->pages);
    block->pages = NULL;
}

static void free_block(void *block)
{
    free_pages(block);
    free(block);
}

void unified_on_alloc(struct model *model, struct block *block)
{
    if (!block->extent || block->address >> 61)
        return;
    for (struct block *old;
         (old = find_overlap(model, block->address, block->address + block->extent));) {
        tdelete(old, &model->unified.blocks, compare_ranges);
        if (old->freed_until)
            free_block(old);
        else
            free_pages(old);
    }
    block->pages = checked_realloc(NULL, 1, sizeof *block->pages);
    *block->pages =
        (struct pages){.stride = larger(SMALLEST_STRIDE, block->extent / MAX_PROBES + 1),
                       .stale_bytes = block->is_reused ? block->extent : 0};
    if (!tsearch(block, &model->unified.blocks, compare_ranges))
        free_pages(block);
}

void unified_drop_blocks(struct model *model)
{
    tdestroy(model->unified.blocks, free_block);
    model->unified.blocks = NULL;
}

/* The Misra-Gries count: whatever has a large share is sure to be among the few that are kept. */
static void causes_add(struct causes *causes, const char *name)
{
    size_t empty = TOP_CAUSES;

    for (size_t i = 0; name && i < TOP_CAUSES; i++) {
        if (causes->top[i].name == name) {
            causes->top[i].count++;
            return;
        }
        if (!causes->top[i].count)
            empty = i;
    }
    for (size_t i = 0; name && empty == TOP_CAUSES && i < TOP_CAUSES; i++)
        causes->top[i].count--;
    if (empty < TOP_CAUSES) {
        causes->top[empty].name = name;
        causes->top[empty].count = 1;
    }
}

const char *causes_top(const struct causes *causes)
{
    size_t best = 0;

    for (size_t i = 1; i < TOP_CAUSES; i++)
        if (causes->top[i].count > causes->top[best].count)
            best = i;
    return causes->top[best].name;
}

const char *unified_fault_label(struct model *model, const struct record_uvm *event)
{
    if (event->function)
        return catalog_string(&model->catalog, event->function);
    return event->stack ? lines_stack(model, event->stack)->line->label : NULL;
}

static void add_event(struct uvm_totals *totals, const struct record_uvm *event, uint64_t bytes)
{
    if (event->kind == UVM_CPU_FAULT)
        totals->cpu_faults++;
    else if (event->kind == UVM_GPU_FAULT)
        totals->gpu_fault_groups += event->value;
    else
        totals->bytes[event->kind] += bytes;
}

static void count_crossings(struct block *block, const struct record_uvm *event, uint64_t start,
                            uint64_t end)
{
    struct pages *pages = block->pages;
    struct site_paging *paging = block->site->paging;
    uint32_t most = 0;

    if (!pages->probes) {
        size_t count = block->extent / pages->stride + 1;

        pages->probes = memset(checked_realloc(NULL, count, sizeof *pages->probes), 0,
                               count * sizeof *pages->probes);
    }
    for (uint64_t i = (start - block->address) / pages->stride;
         block->address + i * pages->stride < end; i++) {
        struct probe *probe = &pages->probes[i];

        if (!probe->crossings)
            probe->address = larger(start, block->address + i * pages->stride);
        if (probe->address < start || probe->address >= end)
            continue;
        probe->crossings +=
            !probe->crossings || probe->last_kind != event->kind || event->kind == UVM_DTOD;
        probe->last_kind = (uint32_t)event->kind;
        most = most > probe->crossings ? most : probe->crossings;
    }
    paging->round_trips = larger(paging->round_trips, most / 2);
    paging->bounced_bytes += most > 2 ? end - start : 0;
}

static void note_migration(struct block *block, const struct record_uvm *event, uint64_t start,
                           uint64_t end)
{
    struct site_paging *paging = block->site->paging;
    uint64_t *waiting = &block->pages->cpu_waiting_since, done = event->time + event->duration;

    block->stack->migrated_bytes += end - start;
    if (event->cause == CAUSE_USER)
        return;
    count_crossings(block, event, start, end);
    if (event->kind == UVM_HTOD)
        transfer_add(
            &paging->demanded,
            (struct transfer){1, end - start, scaled(event->duration, end - start, event->value)});
    if (event->kind == UVM_DTOH && *waiting && since(*waiting, event->time) < FAULT_SERVICE_NS) {
        paging->cpu_stall_ns += since(*waiting, done);
        *waiting = larger(*waiting, done);
    }
}

static void note_fault(struct model *model, struct block *block, const struct record_uvm *event)
{
    struct site_paging *paging = block->site->paging;
    uint64_t *until = &model->unified.gpu_stalled_until, done = event->time + event->duration;

    if (event->kind == UVM_CPU_FAULT) {
        block->pages->cpu_waiting_since = event->time;
        causes_add(&paging->host_code, unified_fault_label(model, event));
        model->gpu.host_touched = event->time;
        return;
    }
    paging->gpu_stall_ns += since(larger(*until, event->time), done);
    *until = larger(*until, done);
    causes_add(&paging->kernels, gpu_running_kernel(model, event->source, event->time));
}

/* Returns how many of the bytes from `start` to `end` it has accounted for. */
static uint64_t charge_block(struct model *model, struct block *block,
                             const struct record_uvm *event, uint64_t start, uint64_t end)
{
    struct unified *unified = &model->unified;
    struct pages *pages = block->pages;
    uint64_t own_end = smaller(end, block->address + whole_pages(block->bytes));
    bool is_gone = block->freed_until && event->time > block->freed_until;

    if (is_gone && !block->is_kept)
        return 0;
    if (is_gone || start >= own_end ||
        (event->kind == UVM_DTOH && pages->stale_bytes && event->cause != CAUSE_USER)) {
        pages->stale_bytes = since(event->kind == UVM_DTOH ? end - start : 0, pages->stale_bytes);
        add_event(&unified->by_pool, event, end - start);
        return end - start;
    }
    add_event(&block->site->paging->totals, event, own_end - start);
    add_event(&unified->totals, event, own_end - start);
    if (event->kind > UVM_DTOD) {
        note_fault(model, block, event);
    } else {
        unified->by_pool.bytes[event->kind] += end - own_end;
        note_migration(block, event, start, own_end);
    }
    return end - start;
}

static struct block *first_overlap(struct model *model, uint64_t start, uint64_t end)
{
    struct block *first = find_overlap(model, start, end), *earlier;

    while (first && first->address > start &&
           (earlier = find_overlap(model, start, first->address)))
        first = earlier;
    return first;
}

/* A kernel launched inside the window may fault after it has closed. */
bool unified_counts(const struct model *model, uint64_t time)
{
    return (model->window.is_open && model_counts(model, time)) || model->gpu.all.busy_until > time;
}

const struct block *unified_on_event(struct model *model, const struct record_uvm *event)
{
    uint64_t size = event->kind > UVM_DTOD ? 1 : event->value, end = event->address + size;
    bool counts = unified_counts(model, event->time);
    const struct block *first = NULL;
    uint64_t owned = 0;

    for (uint64_t at = event->address; at < end;) {
        struct block *block = first_overlap(model, at, end);

        if (!block)
            break;

        uint64_t start = larger(at, block->address);

        at = smaller(end, block->address + block->extent);
        if (counts)
            owned += charge_block(model, block, event, start, at);
        if (!first && (!block->freed_until || event->time <= block->freed_until))
            first = block;
    }
    if (counts && owned < size) {
        add_event(&model->unified.unowned, event, size - owned);
        add_event(&model->unified.totals, event, size - owned);
    }
    return first;
}
