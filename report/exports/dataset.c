#include "report/exports/dataset.h"

#include "common/settings/membership.h"
#include "common/trace/file.h"
#include "report/tables/table.h"
#include "report/util/escape.h"
#include "report/util/json.h"
#include "report/util/output.h"

#include <errno.h>
#include <inttypes.h>
#include <time.h>

struct dataset {
    struct arena arena;
    const char *folder, *run, *program;
    char day[16], started[32];
    SIDE_TABLE(struct output) files; /* by section; opened at their first row */
    bool has_failed;
};

/* What every row says of the process or the job that it is about. */
struct subject {
    const struct rank *rank; /* NULL for the job */
    size_t gpus;
};

static char *plain_name(struct arena *arena, const char *name)
{
    char *copy = arena_format(arena, "%s", name);

    for (char *c = copy; (c = strpbrk(c, "-."));)
        *c = '_';
    return copy;
}

static FILE *file_for(struct dataset *dataset, const struct section *section)
{
    struct arena *arena = &dataset->arena;
    struct output *output = SIDE_ENTRY(arena, dataset->files, (size_t)(section - section_table));

    if (output->file || dataset->has_failed)
        return dataset->has_failed ? NULL : output->file;

    char *folder = arena_format(arena, "%s/%s/day=%s", dataset->folder,
                                plain_name(arena, section->name), dataset->day);

    if (trace_make_folder(folder) != 0)
        complain("cannot make %s: %s", folder, strerror(errno));
    else if (output_open(output, arena_format(arena, "%s/%s.jsonl", folder, dataset->run)))
        return output->file;
    *output = (struct output){0};
    dataset->has_failed = true;
    return NULL;
}

/* An engine that met only 0 and 1 in the rows that it samples would make the column an integer. */
static void write_real(struct json *json, struct arena *arena, const char *key, double value)
{
    const char *digits = arena_format(arena, "%.6g", value);

    json_key(json, key);
    fprintf(json->out, "%s%s", digits, strpbrk(digits, ".e") ? "" : ".0");
}

static void write_cell(struct json *json, struct arena *arena, const struct column *column,
                       const struct cell *cell)
{
    const char *key = plain_name(arena, column->key);

    if (!cell->is_known)
        json_null(json, key);
    else if (column->unit == AS_STACK)
        json_text(json, key, cell->stack ? stack_words(arena, cell->stack, true) : NULL);
    else if (column->unit == AS_TEXT)
        json_text(json, key, cell->text);
    else if (column->unit == AS_FLAG)
        json_flag(json, key, cell->number);
    else if (unit_is_real(column->unit))
        write_real(json, arena, key, cell->real);
    else
        json_number(json, key, cell->number);
}

/* These names have a prefix, so that no table's own column can clash with them. */
static void write_subject(struct json *json, const struct dataset *dataset, struct subject subject)
{
    const struct rank *rank = subject.rank;

    json_text(json, "run_id", dataset->run);
    json_text(json, "run_started", dataset->started);
    json_text(json, "run_program", rank ? rank->program : dataset->program);
    json_number(json, "run_gpus", subject.gpus);
    if (!rank)
        return;
    json_maybe(json, "run_rank", rank->number >= 0, (uint32_t)rank->number);
    json_number(json, "run_pid", rank->pid);
    json_text(json, "run_host", rank->host);
}

static void write_sections(struct dataset *dataset, const struct profile *profile,
                           const struct job *job, struct subject subject)
{
    for (const struct section *section = section_table; section->name; section++) {
        struct arena arena = {0};
        struct table table = !section->of_job == !job ? table_build(&arena, section, profile, job)
                                                      : (struct table){0};
        FILE *file = table.rows.count ? file_for(dataset, section) : NULL;

        for (size_t i = 0; file && i < table.rows.count; i++) {
            struct json json = {file};

            json_open(&json, NULL, '{');
            write_subject(&json, dataset, subject);
            json_flag(&json, "run_incomplete", table_has_losses(&table));
            json_flag(&json, "run_estimated", table.is_estimated);
            for (size_t k = 0; k < table.column_count; k++)
                if (table.columns[k].key)
                    write_cell(&json, &arena, &table.columns[k], &table.rows.at[i].cells[k]);
            json_close(&json, '}');
        }
        arena_free(&arena);
    }
}

/* A launcher's ids come round again, so the start is a part of the name. */
static void name_run(struct dataset *dataset, const struct job *job, const struct run *run)
{
    uint64_t started_ns = UINT64_MAX;
    char id[RUN_ID_SIZE];
    struct tm utc;

    VEC_EACH(rank, job->processes)
        started_ns = smaller(started_ns, (*rank)->started_unix_ns);
    gmtime_r(&(time_t){(time_t)(started_ns / NS_PER_S)}, &utc);
    strftime(dataset->day, sizeof dataset->day, "%F", &utc);
    strftime(dataset->started, sizeof dataset->started, "%FT%TZ", &utc);
    membership_safe_name(run->profiles.at[0]->replay->header.identity.run, id, sizeof id);
    dataset->run = arena_format(&dataset->arena, "%" PRIu64 "-%s", started_ns, id);

    const rank_list *ranks = job->workers.count ? &job->workers : &job->processes;

    dataset->program = ranks->at ? ranks->at[0]->program : "";
}

bool dataset_write(struct run *run, const char *folder)
{
    struct dataset dataset = {.folder = folder};
    struct job job;

    job_build(&job, run);
    name_run(&dataset, &job, run);
    VEC_EACH(rank, job.processes) {
        const struct profile *profile = job_profile(&job, *rank);

        if (profile)
            write_sections(&dataset, profile, NULL,
                           (struct subject){*rank, profile->replay->timelines.used.count});
        job_release_profile(&job, *rank);
    }
    if (job.processes.count > 1)
        write_sections(&dataset, NULL, &job, (struct subject){NULL, job.gpus.count});

    bool is_good = !dataset.has_failed;

    VEC_EACH(output, dataset.files)
        if (*output && (*output)->file)
            is_good &= output_close(*output, !dataset.has_failed);
    job_free(&job);
    arena_free(&dataset.arena);
    return is_good;
}
