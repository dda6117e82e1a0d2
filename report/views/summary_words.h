/* What the summaries of a process and of a job share. */
#pragma once

#include "report/views/views.h"

#define SAY(...) arena_format(arena, __VA_ARGS__)
#define LINE(label, ...)                                                                           \
    VEC_PUSH(arena, summary->lines, (struct summary_line){label, SAY(__VA_ARGS__)})

/* A figure of a table of one row: as a number, in words, and with a star if records were lost. */
#define VALUE(table, key) table_get(&(table), key).number
#define WORDS(table, key) summary_words(&(table), key)
#define STARRED(table, key)                                                                        \
    SAY("%s%s", WORDS(table, key), table_get(&(table), key).is_incomplete ? "*" : "")
#define IS_KNOWN(table, key) table_get(&(table), key).is_known

const char *summary_words(const struct table *table, const char *key);

/* As it was typed, unless a long path would push the rest off the line. */
const char *summary_program(const char *program);
