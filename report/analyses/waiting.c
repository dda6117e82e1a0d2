#include "report/analyses/waiting.h"

static const struct call_totals *call_of(const struct entry *entry)
{
    return entry->activity == DOING_COMMUNICATION || entry->activity == DOING_RANK_WAIT
               ? entry->charges.at[0]->call
               : NULL;
}

/* The account does not tell communicators apart, so one of its entries may have several rows. */
static struct exchange_row sum_of(const struct exchanges *exchanges, const struct call_totals *call)
{
    struct exchange_row sum = {0};

    VEC_EACH(row, exchanges->rows) {
        if (exchange_row_is_of(*row, call)) {
            sum.ns += (*row)->ns;
            sum.wait_ns += (*row)->wait_ns;
        }
    }
    return sum;
}

struct exposed_time waiting_exposed(const struct account *account,
                                    const struct exchanges *exchanges,
                                    const struct exchange_row *row)
{
    struct exposed_time exposed = {0};

    VEC_EACH(entry, account->entries) {
        const struct call_totals *call = call_of(*entry);

        if (call && exchange_row_is_of(row, call)) {
            uint64_t all = sum_of(exchanges, call).ns;

            exposed.ns += scaled((*entry)->ns, row->ns, all);
            exposed.recurring_ns += scaled((*entry)->recurring_ns, row->ns, all);
        }
    }
    return exposed;
}

static uint64_t take(uint64_t *ns, const struct exchange_row *sum)
{
    uint64_t part = scaled(*ns, sum->wait_ns, sum->ns);

    *ns -= part;
    return part;
}

static void split_in_step(struct arena *arena, struct step_account *step, const struct entry *entry,
                          const struct entry *wait, const struct exchange_row *sum)
{
    for (size_t i = 0; i < step->entries.count; i++) {
        struct step_entry *own = &step->entries.at[i];

        if (own->entry == entry) {
            struct step_entry part = {wait, take(&own->ns, sum), take(&own->outside_ns, sum)};

            VEC_PUSH(arena, step->entries, part);
            return;
        }
    }
}

void waiting_split(struct arena *arena, const struct exchanges *exchanges, struct account *account,
                   struct step_account *step)
{
    if (account->by_activity[DOING_RANK_WAIT])
        return;
    for (size_t i = account->entries.count; i-- > 0;) {
        struct entry *entry = account->entries.at[i];
        struct exchange_row sum =
            call_of(entry) ? sum_of(exchanges, call_of(entry)) : (struct exchange_row){0};

        if (!scaled(entry->ns, sum.wait_ns, sum.ns))
            continue;

        struct entry *wait = memcpy(ARENA_NEW(arena, struct entry), entry, sizeof *entry);

        wait->activity = DOING_RANK_WAIT;
        wait->ns = take(&entry->ns, &sum);
        wait->recurring_ns = take(&entry->recurring_ns, &sum);
        wait->early_ns = take(&entry->early_ns, &sum);
        account->by_activity[DOING_COMMUNICATION] -= wait->ns;
        account->by_activity[DOING_RANK_WAIT] += wait->ns;
        VEC_PUSH(arena, account->entries, wait);
        split_in_step(arena, step, entry, wait, &sum);
    }
    account_sort(account);
    step_account_sort(step);
}

static bool waits_for_gpu(const struct entry *entry)
{
    return entry->activity == DOING_QUEUED || entry->activity == DOING_LAUNCHING ||
           (entry->activity == DOING_CUDA_CALL && api_can_wait(entry->api));
}

void waiting_for_turns(struct arena *arena, double share, struct account *account,
                       struct step_account *step)
{
    struct entry *turns = ARENA_NEW(arena, struct entry);
    struct step_entry in_step = {turns};

    if (account->by_activity[DOING_TURN_WAIT])
        return;
    turns->activity = DOING_TURN_WAIT;
    VEC_EACH(entry, account->entries) {
        uint64_t ns =
            waits_for_gpu(*entry) ? (uint64_t)(share * (double)(*entry)->recurring_ns) : 0;

        (*entry)->ns -= ns;
        (*entry)->recurring_ns -= ns;
        account->by_activity[(*entry)->activity] -= ns;
        turns->recurring_ns = turns->ns += ns;
    }
    if (!turns->ns)
        return;
    VEC_EACH(own, step->entries) {
        uint64_t ns = waits_for_gpu(own->entry) ? (uint64_t)(share * (double)own->ns) : 0;

        own->ns -= ns;
        in_step.ns += ns;
    }
    account->by_activity[DOING_TURN_WAIT] = turns->ns;
    VEC_PUSH(arena, account->entries, turns);
    VEC_PUSH(arena, step->entries, in_step);
    account_sort(account);
    step_account_sort(step);
}
