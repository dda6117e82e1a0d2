/* The parts of the page that page.c puts together. */
#pragma once

#include "report/views/page/dictionary.h"

/* opening.c: the summary, the notes, the account and the findings. */
void page_write_process_opening(struct page *page, struct profile *profile);
void page_write_job_opening(struct page *page, struct job *job);

/* tables.c. Give a profile for a process's sections, and a job for a job's. */
void page_write_tables(struct page *page, struct profile *profile, struct job *job);

/* flame_tree.c */
void page_write_flames(struct page *page, struct json *json, const struct model *model);
