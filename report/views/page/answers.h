/* The pictures that are written as markup, and answers.css draws. */
#pragma once

#include "report/views/page/dictionary.h"

/* kernel_bars.c: each leading kernel against the GPU's limits. */
void page_write_kernel_bars(struct page *page, const struct profile *profile);

/* kernel_source.c: the lines of each sampled kernel, and a link to one's if the page has them. */
void page_write_kernel_sources(struct page *page, const struct profile *profile);
void page_link_kernel_source(struct page *page, const struct profile *profile,
                             const struct kernel *kernel);
/* The profile may be NULL. */
void page_link_finding_source(struct page *page, const struct profile *profile,
                              const struct finding *finding);

/* module_tree.c */
void page_write_module_tree(struct page *page, const struct profile *profile);

/* One coloured part of an element of the class `bar`. */
static inline void page_write_bar_part(struct page *page, const char *kind, double share)
{
    if (share > 0)
        fprintf(page->out, "<i data-kind=%s style=width:%.1f%%></i>", kind, 100 * share);
}
