/*
 * What a reader of many ranks must be told first. Like a process's notes these are no findings: an
 * uneven rank, a shared GPU or a running one may be as intended, and a gate has its own answer to a
 * rank that failed or is missing.
 */
#pragma once

#include "report/job/model.h"

void remarks_write(struct job *job);
