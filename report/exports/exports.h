/* Formats for other tools. Each sees every process in turn, and may watch its events. */
#pragma once

#include "report/runs/run.h"
#include "report/util/output.h"
#include "report/views/flames.h"

struct export
{
    struct output output;
    struct run *run; /* by the end it has been read, as by run_read if the exporter needs its job */
    enum weight weight;
    size_t process; /* counts from 1, since ranks on different hosts may share a pid */
    bool has_several;
    uint64_t epoch_ns; /* when the first process started */
    void *state;
};

struct exporter {
    bool needs_file, needs_job;
    bool (*begin)(struct export *export);
    void (*begin_process)(struct export *export, struct profile *profile);
    profile_observer *observe; /* its context is the export */
    void (*end_process)(struct export *export, struct profile *profile); /* its last sight of it */
    bool (*end)(struct export *export);
};

extern const struct exporter perfetto_exporter, folded_exporter, sqlite_exporter;
