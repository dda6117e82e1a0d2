#include "report/analyses/chain_total.h"

#include "report/util/figures.h"

/* The length of the loop's body, if the passes are several rounds of a loop; or else their count.
 */
static size_t period_of(const struct chain_pass *passes, size_t count)
{
    for (size_t period = 1; period <= count / 2; period++) {
        size_t at = period;

        while (at < count && chain_pass_repeats(&passes[at], &passes[at - period]))
            at++;
        if (at == count)
            return period;
    }
    return count;
}

static const struct chain_pass *longest_of(const struct chain_pass *passes, size_t count)
{
    const struct chain_pass *longest = passes;

    for (size_t i = 1; i < count; i++)
        longest = passes[i].ns >= longest->ns ? &passes[i] : longest;
    return longest;
}

/*
 * A fused kernel still reads the inputs and writes the results, as the longest pass does. Each
 * round of a loop needs one.
 */
struct chain_total chain_total_of(const struct chain_pass *passes, size_t count,
                                  enum chain_kind kind)
{
    struct chain_total sum = {kind, longest_of(passes, count)->stack, .launches = count};
    size_t period = kind == CHAIN_ELEMENTWISE ? period_of(passes, count) : count;

    for (size_t i = 0; i < count; i++) {
        sum.ns += passes[i].ns;
        sum.host_ns += passes[i].host_ns;
        sum.bytes = larger(sum.bytes, passes[i].bytes);
    }
    for (size_t i = 0; i < count; i += period) {
        sum.count++;
        if (kind == CHAIN_ELEMENTWISE)
            sum.fused_ns += longest_of(passes + i, smaller(period, count - i))->ns;
    }
    return sum;
}

void chain_total_add(struct chain_total *sum, const struct chain_total *more)
{
    sum->count += more->count;
    sum->launches += more->launches;
    sum->ns += more->ns;
    sum->fused_ns += more->fused_ns;
    sum->host_ns += more->host_ns;
    sum->masked += more->masked;
    sum->bytes = larger(sum->bytes, more->bytes);
    sum->product = more->product ? more->product : sum->product;
}
