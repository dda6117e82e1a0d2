#include "report/views/page/dictionary.h"

#include "report/util/escape.h"

#include <inttypes.h>
#include <stdlib.h>

static const char *clipped(struct page *page, const char *words)
{
    size_t length = strnlen(words, page->limits.letters);

    if (!words[length])
        return words;
    while (length && (words[length] & 0xc0) == 0x80)
        length--;
    return PAGE_SAY("%.*s...", (int)length, words);
}

void page_text(struct page *page, const char *words)
{
    escape_write(page->out, clipped(page, words), FOR_HTML);
}

void page_code(struct page *page, const char *line)
{
    for (size_t length; *line; line += length + (line[length] == '\t')) {
        length = strcspn(line, "\t");
        escape_write(page->out, arena_text(&page->arena, line, length), FOR_HTML);
        fputs(line[length] ? "    " : "", page->out);
    }
}

void page_element(struct page *page, const char *tag, const char *attributes, const char *words)
{
    fprintf(page->out, "<%s%s%s>", tag, *attributes ? " " : "", attributes);
    page_text(page, words);
    fprintf(page->out, "</%s>", tag);
}

uint64_t page_word(struct page *page, const char *words)
{
    void **slot = words ? map_text_slot(&page->word_numbers, &page->arena, words) : NULL;

    if (slot && !*slot) {
        VEC_PUSH(&page->arena, page->words, PAGE_SAY("%s", clipped(page, words)));
        *slot = (void *)(uintptr_t)page->words.count;
    }
    return slot ? (uintptr_t)*slot : 0;
}

uint64_t page_stack(struct page *page, const struct stack *stack)
{
    if (!stack || !stack->frames.count)
        return 0;

    uintptr_t key = (uintptr_t)stack;
    void **slot = map_slot(&page->stack_numbers, &page->arena, &key, sizeof key);

    if (!*slot) {
        VEC_PUSH(&page->arena, page->stacks, stack);
        *slot = (void *)(uintptr_t)page->stacks.count;
    }
    return (uintptr_t)*slot;
}

/* Counts from 0. Processes share their frames. */
static uint64_t frame_number(struct page *page, const struct frame *frame)
{
    const uint64_t key[] = {page_word(page, frame->function),
                            page_word(page, frame->file ? frame->file : frame->module),
                            frame->file ? frame->line : frame->offset, frame->is_inlined,
                            frame_is_users(frame)};
    void **slot = map_slot(&page->frame_numbers, &page->arena, key, sizeof key);

    if (!*slot) {
        VEC_PUSH(&page->arena, page->frames, frame);
        *slot = (void *)(uintptr_t)page->frames.count;
    }
    return (uintptr_t)*slot - 1;
}

/* The number of frames left out, and then the others, innermost first. */
static void write_stack(struct page *page, struct json *json, const struct stack *stack)
{
    size_t shown = smaller(stack->frames.count, page->limits.frames);

    json_open(json, NULL, '[');
    json_number(json, NULL, stack->frames.count - shown);
    for (size_t i = 0; i < shown; i++)
        json_number(json, NULL, frame_number(page, frames_at(&stack->frames, i)));
    json_close(json, ']');
}

/* The function, the file or module, the place in that, and whether it is the user's. */
static void write_frame(struct page *page, struct json *json, const struct frame *frame)
{
    const char *inlined = frame->is_inlined ? "  (inlined)" : "";

    json_open(json, NULL, '[');
    json_number(json, NULL, page_word(page, frame->function));
    json_number(json, NULL, page_word(page, frame->file ? frame->file : frame->module));
    json_text(json, NULL,
              frame->file ? PAGE_SAY(":%" PRIu32 "%s", frame->line, inlined)
                          : PAGE_SAY("+0x%" PRIx64 "%s", frame->offset, inlined));
    json_number(json, NULL, frame_is_users(frame));
    json_close(json, ']');
}

void page_write_dictionary(struct page *page, struct json *json)
{
    json_open(json, "stacks", '[');
    json_null(json, NULL);
    VEC_EACH(stack, page->stacks)
        write_stack(page, json, *stack);
    json_close(json, ']');
    json_open(json, "frames", '[');
    VEC_EACH(frame, page->frames)
        write_frame(page, json, *frame);
    json_close(json, ']');
    json_open(json, "words", '[');
    json_text(json, NULL, "");
    VEC_EACH(words, page->words) {
        char *printable = escape_copy(*words, FOR_TERMINAL);

        json_text(json, NULL, printable);
        free(printable);
    }
    json_close(json, ']');
}
