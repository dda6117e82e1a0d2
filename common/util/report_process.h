/* The process that prints the report at the end of a run. */
#pragma once

#include <stdbool.h>

/*
 * Runs words[0] and waits for it. A signal that asks the caller to end ends the report instead, so
 * that the caller can exit as the program did. SIGCHLD and those signals stay blocked. Returns 0 or
 * an errno value.
 */
int report_process_run(const char *const *words, char *const *variables, bool is_job);
