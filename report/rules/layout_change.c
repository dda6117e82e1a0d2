#include "report/rules/chain_findings.h"

/* Mixed precision and attention's heads cannot do without some copies, so those must be many. */
static const struct {
    enum chain_kind kind;
    unsigned percent;
    const char *title, *advice;
} changes[] = {
    {CHAIN_IMAGE_LAYOUT, 5, "cuDNN converts tensors to NHWC and back around its convolutions",
     "Keep the tensors and filters in NHWC, which tensor cores work in."},
    {CHAIN_CAST, 10, "Tensors are converted to another type around operators",
     "Keep the tensors in the type that the operators use. Results may round differently."},
    {CHAIN_STRIDED_COPY, 10, "Tensors are copied into another order around operators",
     "Keep the tensors in the order that the operators use."},
};

static void observe(void *paces, const struct model *model, const struct event *event)
{
    chain_paces_add(paces, model, event, CHAIN_IMAGE_LAYOUT, CHAIN_STRIDED_COPY);
}

static void apply(struct verdict *verdict, const struct model *model, const void *paces)
{
    enum { FEWEST = 5 };

    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        struct chain_case found = chain_case_of(model, paces, changes[i].kind);

        if (found.sum.count < FEWEST ||
            !rule_gpu_matters(model, found.saving_ns, changes[i].percent))
            continue;

        struct finding finding = chain_finding(&found);

        finding.title = changes[i].title;
        finding.evidence = SAY("%s conversions, %s", COUNT(found.sum.count), found.place);
        finding.advice = changes[i].advice;
        verdict_add(verdict, finding);
    }
}

const struct rule layout_change_rule = {apply,
                                        .types = ON(RECORD_KERNEL) | ON(RECORD_COPY),
                                        .observe = observe,
                                        .tally_size = sizeof(struct chain_paces),
                                        .carry = chain_paces_carry,
                                        .measured = MEASURED_PRODUCTS};
