#include "collector/host/child_state.h"

#include "common/util/clock.h"
#include "common/util/filters.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TEXT_SIZE = 4096 };

/* The text is empty if the file cannot be read. */
static char *read_text(const char *path, char text[TEXT_SIZE])
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd >= 0 ? read(fd, text, TEXT_SIZE - 1) : 0;

    if (fd >= 0)
        close(fd);
    text[size > 0 ? size : 0] = '\0';
    return text;
}

void child_state_list(pid_t parent, pid_t thread, void (*visit)(pid_t child))
{
    char path[64], text[TEXT_SIZE];

    snprintf(path, sizeof path, "/proc/%d/task/%d/children", (int)parent, (int)thread);

    char *cursor = read_text(path, text);

    /* A space follows each, so one that the buffer has cut is left out. */
    for (long child; (child = strtol(cursor, &cursor, 10)) > 0 && *cursor == ' ';)
        visit((pid_t)child);
}

bool child_state_read(pid_t child, struct child_state *state)
{
    /* Numbered as in proc(5). */
    enum { PARENT = 4, USER_TICKS = 14, SYSTEM_TICKS = 15 };
    char path[32], text[TEXT_SIZE];
    uint64_t ticks = 0;

    snprintf(path, sizeof path, "/proc/%d/stat", (int)child);

    char *cursor = strrchr(read_text(path, text), ')');

    if (!cursor || strlen(cursor) <= strlen(") Z") || strchr("ZX", cursor[2]))
        return false;
    state->is_runnable = cursor[2] == 'R';
    cursor += strlen(") Z");
    for (int field = PARENT; field <= SYSTEM_TICKS; field++) {
        uint64_t value = strtoull(cursor, &cursor, 10);

        ticks += field >= USER_TICKS ? value : 0;
    }
    state->cpu_ns = ticks * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
    return true;
}

uint64_t child_state_cores(pid_t child)
{
    char text[TEXT_SIZE], *cursor = read_text("/sys/fs/cgroup/cpu.max", text);
    uint64_t quota = strtoull(cursor, &cursor, 10), period = strtoull(cursor, NULL, 10);
    cpu_set_t allowed;

    if (!filters_allow(SYS_sched_getaffinity) ||
        sched_getaffinity(child, sizeof allowed, &allowed) != 0)
        return 0;

    uint64_t cores = (uint64_t)CPU_COUNT(&allowed);

    return quota && period && quota / period < cores ? (quota + period - 1) / period : cores;
}
