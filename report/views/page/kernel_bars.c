/* How near each leading kernel comes to the peaks of the GPU's memory, arithmetic and tensor cores.
 */
#include "report/views/page/answers.h"

#include <stdlib.h>

enum { MOST_KERNELS = 8, LEADING_DIVISOR = 50 };

static enum gauge busiest_arithmetic(const struct judgement *judgement)
{
    enum gauge most = GAUGE_FP32;

    for (enum gauge gauge = GAUGE_FP64; gauge <= GAUGE_INTEGER; gauge++)
        most = judgement->share[gauge] > judgement->share[most] ? gauge : most;
    return most;
}

static void write_bar(struct page *page, const struct judgement *judgement, enum gauge gauge)
{
    bool is_known = judgement_knows(judgement, gauge);
    const char *tag =
        judgement_is_near_limit(judgement) && judgement->busiest == gauge ? "b" : "span";

    fputs("<div class=unit>", page->out);
    page_element(page, tag, "",
                 PAGE_SAY("%s %s",
                          is_known || gauge < GAUGE_FP64 ? bounds_gauge_words(gauge) : "arithmetic",
                          is_known ? figure_share(judgement->share[gauge]).text : "not known"));
    fputs("<span class=bar>", page->out);
    page_write_bar_part(page, "use", is_known ? judgement->share[gauge] : 0);
    fputs("</span></div>", page->out);
}

static const char *verdict_words(struct page *page, const struct judgement *judgement)
{
    const char *words = judgement_is_near_limit(judgement)
                            ? PAGE_SAY("bound by %s", bounds_gauge_words(judgement->busiest))
                            : "below every limit";

    if (judgement->basis == BASIS_NONE)
        return "not judged";
    return judgement_is_own(judgement) ? words
                                       : PAGE_SAY("read in a mix of kernels that is %s", words);
}

static void write_kernel(struct page *page, const struct profile *profile,
                         const struct judged_kernel *leader)
{
    const struct judgement *judgement = bounds_of(&profile->model.bounds, leader->kernel);

    fprintf(page->out, "<li%s><div class=about>",
            judgement->basis == BASIS_MIX ? " class=mix" : "");
    page_element(page, "b", "", leader->kernel->short_name);
    page_element(page, "span", "",
                 PAGE_SAY(" %s, %s of kernel time; %s ", TIME(leader->ns),
                          SHARE(leader->ns, profile->model.kernels.ns),
                          verdict_words(page, judgement)));
    page_link_kernel_source(page, profile, leader->kernel);
    fputs("</div>", page->out);
    if (judgement->basis != BASIS_NONE) {
        write_bar(page, judgement, GAUGE_MEMORY);
        write_bar(page, judgement, busiest_arithmetic(judgement));
        write_bar(page, judgement, GAUGE_TENSOR);
    }
    fputs("</li>\n", page->out);
}

void page_write_kernel_bars(struct page *page, const struct profile *profile)
{
    const struct model *model = &profile->model;
    VEC(struct judged_kernel) leaders = {0};
    bool is_any_judged = false;

    VEC_EACH(kernel, model->replay->kernels.list) {
        uint64_t ns = kernel_times_of(&model->kernels, *kernel)->ns;

        if (ns > model->kernels.ns / LEADING_DIVISOR && !(*kernel)->communicates)
            VEC_PUSH(&page->arena, leaders, (struct judged_kernel){*kernel, ns});
    }
    if (leaders.count)
        qsort(leaders.at, leaders.count, sizeof *leaders.at, bounds_by_kernel_time);
    leaders.count = smaller(leaders.count, MOST_KERNELS);
    VEC_EACH(leader, leaders)
        is_any_judged |= bounds_of(&model->bounds, leader->kernel)->basis != BASIS_NONE;
    if (!is_any_judged)
        return;
    fputs("<h2>Kernels against the GPU's limits</h2>\n<ul class=\"limits panel\">\n", page->out);
    VEC_EACH(leader, leaders)
        write_kernel(page, profile, leader);
    fputs("</ul>\n<p class=aside>A full bar is that unit's peak. The shares are estimated from "
          "NVML's readings, to within 10 points. A pale bar is of a mix, not of that kernel "
          "alone.</p>\n",
          page->out);
}
