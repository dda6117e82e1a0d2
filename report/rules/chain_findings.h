/* What `unfused` and `layout-change` share: each kind of chain has one remedy, and one finding. */
#pragma once

#include "report/rules/gpu_pace.h"
#include "report/rules/rule.h"

/* The tally of such a rule. */
struct chain_paces {
    struct gpu_pace of_kind[CHAIN_KINDS];
};

/* Follows the kinds from `first` to `last`. */
void chain_paces_add(struct chain_paces *paces, const struct model *model,
                     const struct event *event, enum chain_kind first, enum chain_kind last);
void chain_paces_carry(struct carry *carry, void *paces);

/* All the chains of one kind. */
struct chain_case {
    struct chain_total sum;
    const struct chain_total *shown; /* NULL if there are none */
    const char *place;               /* its module and line, and how many other lines there are */
    uint64_t saving_ns;
};

struct chain_case chain_case_of(const struct model *model, const struct chain_paces *paces,
                                enum chain_kind kind);

/* The finding, but for its words. */
struct finding chain_finding(const struct chain_case *found);
