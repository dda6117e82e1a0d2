#include "common/util/proc.h"

#include "common/util/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* One of a process's files, read as words that each end with a zero. */
struct proc_words {
    FILE *file;
    char *word;
    size_t capacity;
};

static struct proc_words open_words(pid_t pid, const char *name)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/%s", (int)pid, name);
    return (struct proc_words){fopen(path, "re")};
}

static bool next_word(struct proc_words *words)
{
    return words->file && getdelim(&words->word, &words->capacity, '\0', words->file) > 0;
}

static void close_words(struct proc_words *words)
{
    if (words->file)
        fclose(words->file);
    free(words->word);
}

bool proc_read_status(pid_t pid, struct proc_status *status)
{
    /* Numbered as in proc(5). */
    enum { PARENT = 4, GROUP = 5, TERMINAL = 7, STARTED = 22 };
    struct proc_words words = open_words(pid, "stat");
    /* The program's name comes before the state, and may hold anything. */
    char *cursor = next_word(&words) ? strrchr(words.word, ')') : NULL;
    bool is_alive = cursor && strlen(cursor) > strlen(") Z") && !strchr("ZX", cursor[2]);

    if (is_alive) {
        uint64_t fields[STARTED + 1], tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
        uint64_t boot_ns = clock_origin_unix_ns(CLOCK_BOOTTIME);

        cursor += strlen(") Z");
        for (int i = PARENT; i <= STARTED; i++)
            fields[i] = strtoull(cursor, &cursor, 10);
        *status =
            (struct proc_status){(pid_t)fields[PARENT], (pid_t)fields[GROUP], fields[TERMINAL] != 0,
                                 fields[STARTED], boot_ns + fields[STARTED] * tick_ns};
    }
    close_words(&words);
    return is_alive;
}

bool proc_has_variable(pid_t pid, const char *name, const char *value)
{
    struct proc_words words = open_words(pid, "environ");
    size_t length = strlen(name);
    bool found = false;

    while (!found && next_word(&words))
        found = strncmp(words.word, name, length) == 0 && words.word[length] == '=' &&
                strcmp(words.word + length + 1, value) == 0;
    close_words(&words);
    return found;
}

bool proc_read_option(pid_t pid, const char *option, char *out, size_t size)
{
    struct proc_words words = open_words(pid, "cmdline");
    bool found = false;

    while (!found && next_word(&words))
        found = strcmp(words.word, option) == 0 && next_word(&words);
    if (found)
        snprintf(out, size, "%s", words.word);
    close_words(&words);
    return found;
}
