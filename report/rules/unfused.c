#include "report/rules/chain_findings.h"

#include <inttypes.h>

/* Nearly every model has some element-wise work, and compiling it is a larger change. */
enum { PERCENT = 5, ELEMENTWISE_PERCENT = 10 };

#define ROUNDING "It rounds differently."

static void observe(void *paces, const struct model *model, const struct event *event)
{
    chain_paces_add(paces, model, event, CHAIN_ATTENTION, CHAIN_OPTIMIZER);
}

/* Another type or layout changes the kernels that are left to fuse, and the size of their tensors.
 */
static const char *caveat_of(const struct verdict *verdict, const struct model *model,
                             uint64_t saving_ns)
{
    enum rule_id rule = verdict_largest_saving(verdict, RULE_BIT(slow_matmul)) >=
                                verdict_largest_saving(verdict, RULE_BIT(layout_change))
                            ? slow_matmul_rule_id
                            : layout_change_rule_id;
    uint64_t other_ns = verdict_largest_saving(verdict, 1ULL << rule);

    return !other_ns ? ROUNDING
                     : SAY(ROUNDING " Do this %s %s: their savings overlap.",
                           other_ns > saving_ns ? "after" : "before", rule_rows[rule].name);
}

static void report_attention(struct verdict *verdict, const struct model *model,
                             const struct chain_case *found)
{
    const struct record_product *scores =
        &catalog_get(&model->replay->catalog, RECORD_PRODUCT, found->shown->product)->product;
    struct finding finding = chain_finding(found);

    finding.title = "Attention passes its scores through memory";
    finding.evidence = SAY("%" PRIu64 "x%" PRIu64 " scores for each of %s heads, %s", scores->n,
                           scores->m, COUNT(scores->batch), found->place);
    finding.advice = "Use a fused attention kernel, such as cuDNN's.";
    finding.caveat = caveat_of(verdict, model, found->saving_ns);
    verdict_add(verdict, finding);
}

static void report_elementwise(struct verdict *verdict, const struct model *model,
                               const struct chain_case *found, bool has_attention)
{
    struct finding finding = chain_finding(found);

    finding.title = "Element-wise operators each pass a large tensor through memory";
    finding.evidence = SAY("chains such as %s kernels on %s, %s",
                           COUNT(found->shown->launches / larger(found->shown->count, 1)),
                           BYTES(found->shown->bytes), found->place);
    finding.advice = "Do each chain's work in one kernel.";
    finding.caveat = has_attention ? ROUNDING " Fuse the attention first, which a compiler may not."
                                   : caveat_of(verdict, model, found->saving_ns);
    verdict_add(verdict, finding);
}

static void report_optimizer(struct verdict *verdict, const struct model *model,
                             const struct chain_case *found)
{
    struct finding finding = chain_finding(found);

    finding.title = "The optimizer passes over the parameters once for each of its operators";
    finding.evidence = SAY("%s kernels %s", COUNT(found->sum.launches), found->place);
    finding.advice = "Update each parameter in one kernel.";
    verdict_add(verdict, finding);
}

static void apply(struct verdict *verdict, const struct model *model, const void *paces)
{
    struct chain_case attention = chain_case_of(model, paces, CHAIN_ATTENTION),
                      elementwise = chain_case_of(model, paces, CHAIN_ELEMENTWISE),
                      optimizer = chain_case_of(model, paces, CHAIN_OPTIMIZER);
    bool has_attention = rule_gpu_matters(model, attention.saving_ns, PERCENT);

    if (has_attention)
        report_attention(verdict, model, &attention);
    if (rule_gpu_matters(model, elementwise.saving_ns, ELEMENTWISE_PERCENT))
        report_elementwise(verdict, model, &elementwise, has_attention);
    if (rule_gpu_matters(model, optimizer.saving_ns, PERCENT))
        report_optimizer(verdict, model, &optimizer);
}

const struct rule unfused_rule = {apply,
                                  .types = ON(RECORD_KERNEL) | ON(RECORD_COPY),
                                  .observe = observe,
                                  .tally_size = sizeof(struct chain_paces),
                                  .carry = chain_paces_carry,
                                  .measured = MEASURED_PRODUCTS};
