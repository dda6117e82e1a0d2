/* The section `modules` as a tree that folds, with bars for time and for memory at the peak. */
#include "report/views/page/answers.h"

#include <inttypes.h>
#include <math.h>

struct module_tree {
    struct page *page;
    struct table table;
    uint64_t most_ns, most_bytes; /* what fills a bar */
    VEC(const struct row *) rows;
};

static const struct cell *cell_of(const struct module_tree *tree, const struct row *row,
                                  const char *key)
{
    return &row->cells[table_column(&tree->table, key)];
}

static uint64_t number_of(const struct module_tree *tree, const struct row *row, const char *key)
{
    return cell_of(tree, row, key)->number;
}

static uint64_t time_of(const struct module_tree *tree, const struct row *row)
{
    return number_of(tree, row, "forward_ns") + number_of(tree, row, "backward_ns");
}

/* No module weighs more than the one around it, so leaving out the lightest leaves a tree. */
static void choose_rows(struct module_tree *tree)
{
    double least = 0;

    do {
        tree->rows.count = 0;
        VEC_EACH(row, tree->table.rows)
            if (fmax(ratio(time_of(tree, row), tree->most_ns),
                     ratio(number_of(tree, row, "held_at_peak_bytes"), tree->most_bytes)) >= least)
                VEC_PUSH(tree->table.arena, tree->rows, row);
        least = fmax(2 * least, 0.001);
    } while (tree->rows.count > tree->page->limits.rows);
}

static void write_time(const struct module_tree *tree, const struct row *row)
{
    struct page *page = tree->page;
    uint64_t forward = number_of(tree, row, "forward_ns"),
             backward = number_of(tree, row, "backward_ns");

    fputs("<span class=time>", page->out);
    page_element(page, "span", "",
                 !cell_of(tree, row, "forward_ns")->is_known ? "time not measured"
                 : backward ? PAGE_SAY("%s forward, %s backward", TIME(forward), TIME(backward))
                            : PAGE_SAY("%s forward", TIME(forward)));
    fputs("<span class=bar>", page->out);
    page_write_bar_part(page, "forward", ratio(forward, tree->most_ns));
    page_write_bar_part(page, "backward", ratio(backward, tree->most_ns));
    fputs("</span></span>", page->out);
}

static void write_memory(const struct module_tree *tree, const struct row *row)
{
    static const char *const kinds[] = {"weights", "gradients", "activations"};
    struct page *page = tree->page;
    uint64_t rest = number_of(tree, row, "held_at_peak_bytes");

    fprintf(page->out, "<span class=held><span>%s at the peak</span><span class=bar>", BYTES(rest));
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        uint64_t bytes = number_of(tree, row, PAGE_SAY("%s_bytes", kinds[i]));

        page_write_bar_part(page, kinds[i], ratio(bytes, tree->most_bytes));
        rest = since(bytes, rest);
    }
    page_write_bar_part(page, "unexplained", ratio(rest, tree->most_bytes));
    fputs("</span></span>", page->out);
}

/* By its path from the module around it, if there is one. */
static void write_name(const struct module_tree *tree, const struct row *row, const char *around)
{
    const char *path = cell_of(tree, row, "path")->text,
               *class_name = cell_of(tree, row, "class")->text;
    size_t shared = around && *around && strncmp(path, around, strlen(around)) == 0 &&
                            path[strlen(around)] == '.'
                        ? strlen(around) + 1
                        : 0;

    fprintf(tree->page->out, "<span class=name style=--depth:%" PRIu64 ">",
            number_of(tree, row, "depth"));
    page_text(tree->page, around ? path + shared : class_name);
    if (around)
        page_element(tree->page, "small", "", class_name);
    fputs("</span>", tree->page->out);
}

/* The index of the first row after those inside this one. */
static size_t end_of(const struct module_tree *tree, size_t index)
{
    uint64_t depth = number_of(tree, tree->rows.at[index], "depth");

    do
        index++;
    while (index < tree->rows.count && number_of(tree, tree->rows.at[index], "depth") > depth);
    return index;
}

/* It starts open if the text shows a module inside it. */
static void write_module(const struct module_tree *tree, size_t index, const char *around)
{
    const struct row *row = tree->rows.at[index];
    FILE *out = tree->page->out;
    size_t end = end_of(tree, index);
    bool is_leaf = end == index + 1, is_open = false;

    for (size_t i = index + 1; i < end; i++)
        is_open |= !tree->rows.at[i]->is_dull;
    fputs(is_leaf   ? "<div class=module>"
          : is_open ? "<details open><summary class=module>"
                    : "<details><summary class=module>",
          out);
    write_name(tree, row, around);
    write_time(tree, row);
    write_memory(tree, row);
    fputs(is_leaf ? "</div>\n" : "</summary>\n", out);
    for (size_t i = index + 1; i < end; i = end_of(tree, i))
        write_module(tree, i, cell_of(tree, row, "path")->text);
    fputs(is_leaf ? "" : "</details>\n", out);
}

static void write_tree(const struct module_tree *tree)
{
    struct page *page = tree->page;
    size_t left_out = tree->table.rows.count - tree->rows.count;

    fputs("<h2>The model's modules</h2>\n<div class=\"modules panel\"><div class=legend>"
          "<span data-kind=forward>forward</span> <span data-kind=backward>backward</span> "
          "<span data-kind=weights>weights</span> <span data-kind=gradients>gradients</span> "
          "<span data-kind=activations>activations</span> "
          "<span data-kind=unexplained>other tensors</span></div>\n",
          page->out);
    for (size_t i = 0; i < tree->rows.count; i = end_of(tree, i))
        write_module(tree, i, NULL);
    fputs("</div>\n", page->out);
    page_element(
        page, "p", "class=aside",
        PAGE_SAY("Times are the GPU's, over the whole run. A module includes those inside it, and "
                 "* sums numbered repeats. %s%s%s",
                 left_out ? PAGE_SAY("The %s lightest are left out. ", COUNT(left_out)) : "",
                 tree->table.is_incomplete ? "Records are missing. " : "",
                 tree->table.footnote ? tree->table.footnote : ""));
}

void page_write_module_tree(struct page *page, const struct profile *profile)
{
    struct module_tree tree = {page,
                               table_build(&page->arena, section_find("modules"), profile, NULL)};

    VEC_EACH(row, tree.table.rows) {
        tree.most_ns = larger(tree.most_ns, time_of(&tree, row));
        tree.most_bytes = larger(tree.most_bytes, number_of(&tree, row, "held_at_peak_bytes"));
    }
    choose_rows(&tree);
    if (tree.table.is_measured && tree.rows.count)
        write_tree(&tree);
}
