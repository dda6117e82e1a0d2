/*
 * A run's sections as files of JSON lines, FOLDER/TABLE/day=DATE/RUN.jsonl, for a query engine to
 * read across many runs. Exporting a run again replaces its files.
 */
#pragma once

#include "report/runs/run.h"

/* Complains and returns false if a file cannot be written. */
bool dataset_write(struct run *run, const char *folder);
