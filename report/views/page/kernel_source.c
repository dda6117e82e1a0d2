/* Level 3: a kernel's source, with each line's share of the samples and what it waits for. */
#include "report/tables/slow_lines.h"
#include "report/views/excerpts.h"
#include "report/views/page/answers.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_KERNELS = 8, MOST_LINES = 40 };

/* From this share on, a line is said in words. */
#define LEAST_EXPLAINED 0.02

typedef VEC(struct slow_line) line_list;

struct source_listing {
    struct page *page;
    const struct replay *replay;
    line_list lines; /* in the source's order */
    const char *file;
    uint64_t next; /* the first line of that file that has not been written */
    bool lacks_source;
};

static uint64_t samples_of(const struct model *model, const struct kernel *kernel)
{
    bool is_outside_cut =
        model->replay->coverage.is_limited && !kernel_times_of(&model->kernels, kernel)->launches;

    return is_outside_cut ? 0 : SIDE_READ(model->stalls.by_kernel, kernel->index)->samples;
}

/* Those with most samples, and any that a finding is about. */
static bool is_listed(const struct page *page, const struct profile *profile,
                      const struct kernel *kernel)
{
    uint64_t samples = samples_of(&profile->model, kernel);
    size_t ahead = 0;

    if (!samples || page->view->sections.count)
        return false;
    for (size_t i = 0; i < smaller(profile->verdict.findings.count, page->limits.findings); i++)
        if (profile->verdict.findings.at[i].kernel == kernel)
            return true;
    VEC_EACH(other, profile->replay->kernels.list) {
        uint64_t others = samples_of(&profile->model, *other);

        ahead += others > samples || (others == samples && (*other)->index < kernel->index);
    }
    return ahead < smaller(MOST_KERNELS, page->limits.findings / 4);
}

static const char *anchor_of(struct page *page, const struct profile *profile,
                             const struct kernel *kernel)
{
    const struct trace_identity *identity = &profile->replay->header.identity;

    return PAGE_SAY("kernel-%d-%u-%zu", identity->rank + 1, identity->pid, (size_t)kernel->index);
}

void page_link_kernel_source(struct page *page, const struct profile *profile,
                             const struct kernel *kernel)
{
    if (is_listed(page, profile, kernel))
        fprintf(page->out, "<button class=to-source data-kernel=%s>Line by line</button>",
                anchor_of(page, profile, kernel));
}

/* A finding that came to a job in a rank's summary no longer says which kernel it is about. */
void page_link_finding_source(struct page *page, const struct profile *profile,
                              const struct finding *finding)
{
    for (size_t i = 0; profile && i < profile->verdict.findings.count; i++) {
        const struct finding *own = &profile->verdict.findings.at[i];

        if (own->kernel && own->id == finding->id && strcmp(own->title, finding->title) == 0 &&
            strcmp(own->evidence, finding->evidence) == 0) {
            page_link_kernel_source(page, profile, own->kernel);
            return;
        }
    }
}

static int by_place(const void *left, const void *right)
{
    const struct slow_line *a = left, *b = right;

    if (!a->frame || !b->frame)
        return a->frame || b->frame ? !a->frame - !b->frame
                                    : (a->share < b->share) - (a->share > b->share);

    int files = strcmp(a->frame->file, b->frame->file);

    return files ? files : descending(b->frame->line, a->frame->line);
}

static int by_share(const void *left, const void *right)
{
    const struct slow_line *a = left, *b = right;

    return a->share != b->share ? (a->share < b->share) - (a->share > b->share)
                                : strcmp(a->place, b->place);
}

/* One that is there already keeps its words, so add the larger first. */
static void add_line(struct arena *arena, line_list *lines, struct slow_line line)
{
    line.frame = line.frame && line.frame->file ? line.frame : NULL;
    VEC_EACH(known, *lines) {
        if (known->frame && line.frame && by_place(known, &line) == 0) {
            known->share += line.share;
            return;
        }
    }
    if (lines->count < MOST_LINES && line.share >= LEAST_LISTED_SHARE)
        VEC_PUSH(arena, *lines, line);
}

/* Without the kernel's code, a stall can only be shown where it happened. */
static line_list stalled_lines(struct arena *arena, const struct kernel_stalls *stalled)
{
    line_list all = {0};

    VEC_EACH(each, stalled->places)
        VEC_PUSH(arena, all,
                 (struct slow_line){(*each)->name, frames_users(&(*each)->stack->frames, 0), NULL,
                                    ratio((*each)->samples, stalled->samples),
                                    stalls_explain((*each)->reason)});
    if (all.count)
        qsort(all.at, all.count, sizeof *all.at, by_share);
    return all;
}

/* The slowest first. */
static line_list lines_of(struct arena *arena, const struct model *model,
                          const struct kernel *kernel)
{
    const struct kernel_blame *blame = blame_of(&model->blame, kernel);
    line_list lines = {0}, stalled = {0};

    if (!blame)
        stalled = stalled_lines(arena, SIDE_READ(model->stalls.by_kernel, kernel->index));
    VEC_EACH(line, stalled)
        add_line(arena, &lines, *line);
    for (size_t i = 0; blame && i < smaller(blame->lines.count, MOST_LINES); i++)
        add_line(arena, &lines, slow_lines_describe(arena, model, blame, blame->lines.at[i]));
    if (lines.count)
        qsort(lines.at, lines.count, sizeof *lines.at, by_share);
    return lines;
}

/* `slow` is NULL for a line that only stands near one. */
static void write_row(struct page *page, const struct slow_line *slow, const char *number,
                      const char *code)
{
    bool is_explained = slow && slow->share >= LEAST_EXPLAINED;

    fputs(is_explained ? "<li class=slow>" : "<li>", page->out);
    if (slow) {
        fprintf(page->out, "<b class=figure>%s</b><span class=bar>",
                figure_share(slow->share).text);
        page_write_bar_part(page, "host", slow->share);
        fputs("</span>", page->out);
    }
    page_element(page, "span", "class=number", number);
    fputs("<code>", page->out);
    page_code(page, code);
    fputs("</code>", page->out);
    if (is_explained)
        page_element(page, "em", "", slow->words);
    fputs("</li>\n", page->out);
}

static void begin_file(struct source_listing *listing, const char *file)
{
    if (listing->file && strcmp(listing->file, file) == 0)
        return;
    page_element(listing->page, "li", "class=file", file);
    listing->file = file;
    listing->next = 0;
}

/* The line at `index`, with those around it as far as the next that has samples. */
static void write_around(struct source_listing *listing, size_t index)
{
    struct page *page = listing->page;
    const struct slow_line *slow = &listing->lines.at[index];
    const struct frame *following = index + 1 < listing->lines.count ? slow[1].frame : NULL;
    struct excerpt excerpt = excerpt_of(&page->arena, listing->replay, slow->frame);

    begin_file(listing, slow->frame->file);
    if (!excerpt.lines.count) {
        listing->lacks_source = true;
        write_row(page, slow, PAGE_SAY("%" PRIu32, slow->frame->line), "");
        return;
    }

    uint64_t end = excerpt.first + excerpt.lines.count;

    if (following && strcmp(following->file, listing->file) == 0)
        end = smaller(end, following->line);
    if (listing->next && excerpt.first > listing->next)
        fputs("<li class=skip></li>", page->out);
    for (uint64_t line = larger(listing->next, excerpt.first); line < end; line++)
        write_row(page, line == slow->frame->line ? slow : NULL, PAGE_SAY("%" PRIu64, line),
                  excerpt.lines.at[line - excerpt.first]);
    listing->next = end;
}

static void write_listing(struct source_listing *listing)
{
    struct page *page = listing->page;

    qsort(listing->lines.at, listing->lines.count, sizeof *listing->lines.at, by_place);
    fputs("<ol class=listing>\n", page->out);
    for (size_t i = 0; i < listing->lines.count; i++) {
        if (listing->lines.at[i].frame) {
            write_around(listing, i);
        } else {
            begin_file(listing, "With no line of yours; -lineinfo gives nvcc's code its lines");
            write_row(page, &listing->lines.at[i], "", listing->lines.at[i].place);
        }
    }
    fputs("</ol>\n", page->out);
    if (listing->lacks_source)
        fputs("<p class=aside>The source is not here, or is newer than the code that ran. "
              "cuprof pack --source takes it along.</p>\n",
              page->out);
}

static void write_kernel(struct page *page, const struct profile *profile,
                         const struct judged_kernel *sampled, bool is_open)
{
    const struct model *model = &profile->model;
    const char *threads = slow_lines_threads(&page->arena, model, sampled->kernel);
    struct source_listing listing = {page, profile->replay,
                                     lines_of(&page->arena, model, sampled->kernel)};

    fprintf(page->out, "<details class=\"kernel panel\" id=%s%s><summary>",
            anchor_of(page, profile, sampled->kernel), is_open ? " open" : "");
    page_text(page, sampled->kernel->short_name);
    page_element(page, "small", "",
                 PAGE_SAY(" %s of the samples", SHARE(sampled->ns, model->stalls.samples)));
    fputs("</summary>\n", page->out);
    if (threads)
        page_element(page, "p", "", PAGE_SAY("In this kernel, %s.", threads));
    if (listing.lines.count)
        write_listing(&listing);
    else
        fputs("<p>Its samples are spread thinly, and no line stands out.</p>\n", page->out);
    fputs("</details>\n", page->out);
}

void page_write_kernel_sources(struct page *page, const struct profile *profile)
{
    VEC(struct judged_kernel) listed = {0}; /* with samples in place of time */

    VEC_EACH(kernel, profile->replay->kernels.list)
        if (is_listed(page, profile, *kernel))
            VEC_PUSH(&page->arena, listed,
                     (struct judged_kernel){*kernel, samples_of(&profile->model, *kernel)});
    if (!listed.count)
        return;
    qsort(listed.at, listed.count, sizeof *listed.at, bounds_by_kernel_time);
    fputs("<h2>Kernels, line by line</h2>\n", page->out);
    VEC_EACH(sampled, listed)
        write_kernel(page, profile, sampled, sampled == listed.at);
    fprintf(page->out, "<p class=aside>A line's share is of its kernel's samples.%s</p>\n",
            profile->model.stalls.has_overflowed ? " Some samples were lost." : "");
}
