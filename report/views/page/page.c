/* The report as one self-contained page, of bounded size. */
#include "report/views/page/answers.h"
#include "report/views/page/parts.h"
#include "report/views/page/picture.h"
#include "report/views/page/rank_map.h"
#include "report/views/page/same_step.h"

enum { LARGEST_PAGE = 4900 * 1000, MOST_PROCESSES = 32, MOST_PICTURES = 8, LEAST_DETAIL = 14 };

static const unsigned char style[] = {
#include "report/views/page/style.inc"
    0};
static const unsigned char script[] = {
#include "report/views/page/script.inc"
    0};

struct page_process {
    struct profile *profile;
    struct picture *picture; /* may be NULL */
};

struct page_plan {
    struct job job;
    struct profile *alone;              /* NULL if the page is a job's */
    VEC(struct page_process) processes; /* the one that the page leads with comes first */
    struct same_step same_step;
};

/* Each step down in detail about halves the page. Stacks, names and processes give way last. */
static struct page_limits limits_at(unsigned step)
{
    unsigned late = (unsigned)since(5, step);

    return (struct page_limits){
        .processes = larger(1, MOST_PROCESSES >> late),
        .notes = larger(12, 512 >> late),
        .findings = larger(10, 200 >> step),
        .rows = larger(10, 500 >> step),
        .frames = larger(16, 1024 >> late),
        .letters = larger(256, 4096 >> late),
        .flame_nodes = larger(50, 6000 >> step),
        .slices = larger(500, 30000 >> step),
        .mapped_ranks = larger(256, 16384 >> late),
        .merged_columns = (size_t)1 << smaller(step / 2 + late, 7),
    };
}

static void plan_rank(struct page_plan *plan, struct rank *rank, size_t most)
{
    struct profile *profile = plan->processes.count < most ? job_profile(&plan->job, rank) : NULL;

    VEC_EACH(process, plan->processes)
        if (process->profile == profile)
            return;
    if (profile)
        VEC_PUSH(&plan->job.arena, plan->processes, (struct page_process){profile});
}

/* The ranks that the report names come before the others, but leave them some of the pictures. */
static void plan_page(struct page_plan *plan, const struct view *view, struct run *run)
{
    struct job *job = &plan->job;

    job_build(job, run);
    if (view_asked_for_job(view))
        plan->alone = NULL;
    else if ((job->workers.count == 1 && job->ranks <= 1) || !view_is_job(view, job))
        plan->alone = job_lone_profile(job);

    struct profile *leader = plan->alone ? plan->alone : job->typical;

    if (leader)
        VEC_PUSH(&job->arena, plan->processes, (struct page_process){leader});
    VEC_EACH(rank, job->processes)
        if (rank_map_reason(job, *rank))
            plan_rank(plan, *rank, MOST_PICTURES / 2);
    VEC_EACH(merged, job->findings)
        if ((*merged)->rank)
            plan_rank(plan, (struct rank *)(*merged)->rank, MOST_PICTURES - 2);
    VEC_EACH(rank, job->processes)
        plan_rank(plan, *rank, MOST_PROCESSES);
}

static void plan_same_step(struct page_plan *plan)
{
    const struct page_process *leader = plan->processes.at;
    struct interval step = leader->picture ? picture_step(leader->picture) : (struct interval){0};

    if (plan->alone || plan->job.workers.count < 2 || step.start == step.end)
        return;
    same_step_begin(&plan->same_step, &plan->job.arena, leader->profile, step);
    for (size_t i = 1; i < smaller(plan->processes.count, MOST_PICTURES); i++)
        if (leader[i].profile->replay->timelines.used.count)
            same_step_add(&plan->same_step, leader[i].profile);
}

static const char *headline_of(struct page *page, struct profile *profile)
{
    struct summary summary;

    summary_of_process(&page->arena, profile, &summary);
    return summary.headline;
}

static void write_figures(struct page *page, const struct page_plan *plan, size_t index,
                          const char *whose)
{
    fprintf(page->out, "<div class=figures data-process=%zu data-whose=\"%s\"></div>\n", index,
            whose);
    if (index >= MOST_PICTURES)
        fprintf(page->out, "<p class=aside>For its timeline, add --%s N to cuprof report.</p>\n",
                plan->job.ranks ? "rank" : "pid");
}

static void write_answers(struct page *page, const struct profile *profile)
{
    if (page->view->sections.count)
        return;
    page_write_kernel_bars(page, profile);
    page_write_kernel_sources(page, profile);
    page_write_module_tree(page, profile);
}

static void write_process(struct page *page, const struct page_plan *plan, size_t index)
{
    page_write_process_opening(page, plan->processes.at[index].profile);
    write_answers(page, plan->processes.at[index].profile);
    write_figures(page, plan, index, "");
    page_write_tables(page, plan->processes.at[index].profile, NULL);
}

static void write_job(struct page *page, struct page_plan *plan)
{
    struct job *job = &plan->job;
    struct summary summary;

    summary_of_job(&page->arena, job, &summary);
    page_element(page, "h1", "", summary.headline);
    page_write_job_opening(page, job);
    fputs("<div class=job-figures></div>\n", page->out);
    if (job->typical)
        write_figures(page, plan, 0, PAGE_SAY(" in %s", replay_process_name(job->typical->replay)));
    page_write_tables(page, NULL, job);
}

/* In the run's order. */
static void write_each(struct page *page, const struct page_plan *plan, size_t shown)
{
    const rank_list *all = &plan->job.processes;

    fprintf(page->out, "<h2>%s</h2>\n",
            plan->alone ? "Other processes that started CUDA but gave it no work" : "Each process");
    if (all->count > shown)
        fprintf(page->out, "<p class=aside>%s of %s are here; --%s N gives any other.</p>\n",
                COUNT(shown), COUNT(all->count), plan->job.ranks ? "rank" : "pid");
    VEC_EACH(rank, *all) {
        struct profile *profile = (*rank)->profile;

        for (size_t i = 0; i < shown && profile && profile != plan->alone; i++) {
            if (plan->processes.at[i].profile != profile)
                continue;
            fprintf(page->out, "<details class=process data-name=\"%s\"%s>",
                    replay_process_name(profile->replay), (*rank)->is_active ? " data-works" : "");
            page_element(page, "summary", "", headline_of(page, profile));
            write_process(page, plan, i);
            fputs("</details>\n", page->out);
        }
    }
}

static void write_data(struct page *page, const struct page_plan *plan, size_t shown)
{
    struct json json = {page->out};

    fputs("<script type=application/json id=data>", page->out);
    json_open(&json, NULL, '{');
    json_open(&json, "processes", '[');
    for (size_t i = 0; i < shown; i++) {
        json_open(&json, NULL, '{');
        if (plan->processes.at[i].picture)
            picture_write(page, &json, plan->processes.at[i].picture);
        page_write_flames(page, &json, &plan->processes.at[i].profile->model);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    same_step_write(page, &json, &plan->same_step);
    rank_map_write(page, &json, &plan->job);
    page_write_dictionary(page, &json);
    json_close(&json, '}');
    fputs("</script>\n", page->out);
}

static void write_page(struct page *page, struct page_plan *plan)
{
    size_t shown = smaller(plan->processes.count, page->limits.processes);

    fputs("<!doctype html>\n<html lang=en><meta charset=utf-8>"
          "<meta name=viewport content=\"width=device-width, initial-scale=1\">"
          "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
          "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n",
          page->out);
    page_element(
        page, "title", "",
        PAGE_SAY("cuprof: %s", plan->processes.at[0].profile->replay->header.identity.program));
    fprintf(page->out, "<style>\n%s</style>\n<main><p class=maker>cuprof</p>\n",
            (const char *)style);
    if (plan->alone) {
        page_element(page, "h1", "", headline_of(page, plan->alone));
        write_process(page, plan, 0);
    } else {
        write_job(page, plan);
    }
    if (!plan->alone || plan->job.processes.count > 1)
        write_each(page, plan, shown);
    fputs("</main>\n", page->out);
    write_data(page, plan, shown);
    fprintf(page->out, "<script>\n%s</script>\n</html>\n", (const char *)script);
}

static ssize_t count_bytes(void *total, const char *bytes, size_t size)
{
    (void)bytes;
    *(size_t *)total += size;
    return (ssize_t)size;
}

static void write_at(unsigned step, FILE *out, const struct view *view, struct page_plan *plan)
{
    struct page page = {out, view, limits_at(step)};

    write_page(&page, plan);
    arena_free(&page.arena);
}

static size_t size_at(unsigned step, const struct view *view, struct page_plan *plan)
{
    size_t size = 0;
    FILE *counter = fopencookie(&size, "w", (cookie_io_functions_t){.write = count_bytes});

    if (!counter)
        return SIZE_MAX;
    write_at(step, counter, view, plan);
    fclose(counter);
    return size;
}

/* The first from `step` on at which the page fits. No step takes off more than about half. */
static unsigned step_that_fits(unsigned step, const struct view *view, struct page_plan *plan)
{
    for (size_t size; step < LEAST_DETAIL && (size = size_at(step, view, plan)) > LARGEST_PAGE;)
        for (; step < LEAST_DETAIL && size > LARGEST_PAGE; size /= 2)
            step++;
    return step;
}

void view_html(const struct view *view, struct run *run)
{
    struct page_plan plan = {0};
    unsigned step = 0;

    plan_page(&plan, view, run);
    while ((size_t)4 << step <= plan.processes.count)
        step++;

    struct page_limits limits = limits_at(step);

    for (size_t i = 0; i < smaller(plan.processes.count, MOST_PICTURES); i++)
        plan.processes.at[i].picture =
            picture_take(&plan.job.arena, plan.processes.at[i].profile, &limits);
    plan_same_step(&plan);
    write_at(step_that_fits(step, view, &plan), view->out, view, &plan);
    job_free(&plan.job);
}
