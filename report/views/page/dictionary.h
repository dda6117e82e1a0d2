/*
 * One attempt at writing the page: where it goes, how much it may hold, and the words and stacks
 * that its parts refer to by number.
 */
#pragma once

#include "report/util/json.h"
#include "report/views/views.h"

struct page_limits {
    size_t processes, notes, findings, rows, frames, letters, flame_nodes, slices, mapped_ranks;
    size_t merged_columns; /* how many gathered columns of a timeline make one on the page */
};

struct page {
    FILE *out;
    const struct view *view;
    struct page_limits limits;
    struct arena arena;
    struct map word_numbers, frame_numbers, stack_numbers;
    VEC(const char *) words;
    VEC(const struct frame *) frames;
    VEC(const struct stack *) stacks;
};

#define PAGE_SAY(...) arena_format(&page->arena, __VA_ARGS__)

/* Text, escaped and cut to the page's limit. */
void page_text(struct page *page, const char *words);

/* A line of source, escaped and with spaces for its tabs. */
void page_code(struct page *page, const char *line);

/* The attributes are written as they are. */
void page_element(struct page *page, const char *tag, const char *attributes, const char *words);

/* Numbers count from 1. They are 0 for NULL, and for a stack with no frames. */
uint64_t page_word(struct page *page, const char *words);
uint64_t page_stack(struct page *page, const struct stack *stack);

/* Last of all: the tables that those numbers index. */
void page_write_dictionary(struct page *page, struct json *json);
