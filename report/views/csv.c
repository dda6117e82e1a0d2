/* One table as CSV (RFC 4180), with plain numbers, and text that a spreadsheet will not run. */
#include "report/util/escape.h"
#include "report/views/views.h"

#include <inttypes.h>

static void write_cell(FILE *out, struct arena *arena, const struct cell *cell, enum unit unit)
{
    if (!cell->is_known)
        return;
    if (unit == AS_TEXT || unit == AS_STACK) {
        fputc('"', out);
        escape_write(out, cell_words(arena, cell, unit), FOR_CSV);
        fputc('"', out);
    } else if (unit_is_real(unit)) {
        fprintf(out, "%.6g", cell->real);
    } else {
        fprintf(out, "%" PRIu64, cell->number);
    }
}

/* With no row, the header. */
static void write_line(FILE *out, const struct table *table, const struct row *row)
{
    const char *separator = "";

    for (size_t i = 0; i < table->column_count; i++) {
        if (!table->columns[i].key)
            continue;
        fputs(separator, out);
        separator = ",";
        if (row)
            write_cell(out, table->arena, &row->cells[i], table->columns[i].unit);
        else
            fputs(table->columns[i].key, out);
    }
    fputs("\r\n", out);
}

static void write_table(FILE *out, const struct section *section, struct profile *profile,
                        struct job *job, bool is_first)
{
    struct arena arena = {0};
    struct table table = table_build(&arena, section, profile, job);
    /* The one section that says which process it is needs no columns for that. */
    bool names_process = profile && section->of_profile != table_process;

    if (is_first) {
        fputs(names_process ? "pid,rank," : "", out);
        write_line(out, &table, NULL);
    }
    VEC_EACH(row, table.rows) {
        if (names_process && profile->replay->header.identity.rank >= 0)
            fprintf(out, "%u,%d,", profile->replay->header.identity.pid,
                    profile->replay->header.identity.rank);
        else if (names_process)
            fprintf(out, "%u,,", profile->replay->header.identity.pid);
        write_line(out, &table, row);
    }
    if (!table.is_measured || table_has_losses(&table))
        complain("%s%s%s: %s", profile ? replay_process_name(profile->replay) : "",
                 profile ? ": " : "", section->name,
                 table.is_measured ? "some records were lost, so these figures are affected"
                                   : "not measured");
    arena_free(&arena);
}

void view_csv(const struct view *view, struct run *run)
{
    const struct section *section =
        view->sections.count ? view->sections.at[0] : section_find("kernels");
    struct job job;

    job_build(&job, run);
    if (section->of_job)
        write_table(view->out, section, NULL, &job, true);
    for (size_t i = 0; !section->of_job && i < job.processes.count; i++) {
        struct profile *profile = job_profile(&job, job.processes.at[i]);

        if (profile)
            write_table(view->out, section, profile, NULL, i == 0);
        job_release_profile(&job, job.processes.at[i]);
    }
    job_free(&job);
}
