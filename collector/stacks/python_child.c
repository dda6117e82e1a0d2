#include "collector/stacks/python_child.h"

#include "collector/stacks/python_objects.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { THREAD_INTERPRETER = 16, MAX_THREADS = 1024, SEARCHED_BYTES = 16 << 10 };

static int memory_fd = -1;

/* A line of /proc/PID/maps. Its offset, device and inode say which part of which file it is. */
struct mapping {
    uintptr_t start;
    char part[80];
};

static bool parse_mapping(char *line, struct mapping *mapping, uintptr_t *end)
{
    enum { FIELDS_OF_PART = 3 };
    char *cursor = line;

    mapping->start = strtoull(cursor, &cursor, 16);
    if (*cursor != '-')
        return false;
    *end = strtoull(cursor + 1, &cursor, 16);

    const char *part = strchr(cursor + 1, ' '), *after = part;

    for (size_t i = 0; after && i < FIELDS_OF_PART; i++)
        after = strchr(after + 1, ' ');
    if (after)
        snprintf(mapping->part, sizeof mapping->part, "%.*s", (int)(after - part), part);
    return after;
}

/*
 * The mapping that holds `address`, or with 0 the one of the same part as `found`. No FILE is used,
 * since the program's exit would touch it with a table of descriptors that is not this thread's.
 */
static bool find_mapping(pid_t pid, uintptr_t address, struct mapping *found)
{
    char text[8192];
    bool is_found = false;
    size_t held = 0;

    snprintf(text, sizeof text, "/proc/%d/maps", (int)pid);

    int fd = open(text, O_RDONLY | O_CLOEXEC);

    for (ssize_t size;
         fd >= 0 && !is_found && (size = read(fd, text + held, sizeof text - held)) > 0;) {
        char *line = text, *stop = text + held + size;

        for (char *end; !is_found && (end = memchr(line, '\n', (size_t)(stop - line)));
             line = end + 1) {
            struct mapping each;
            uintptr_t limit;

            *end = '\0';
            is_found = parse_mapping(line, &each, &limit) &&
                       (address ? each.start <= address && address < limit
                                : strcmp(each.part, found->part) == 0);
            if (is_found)
                *found = each;
        }
        held = (size_t)(stop - line);
        memmove(text, line, held);
    }
    if (fd >= 0)
        close(fd);
    return is_found;
}

static bool find_shift(pid_t pid, uintptr_t *shift)
{
    static struct mapping ours;

    if (!ours.start && !find_mapping(getpid(), (uintptr_t)cpython.code_type, &ours))
        return false;

    struct mapping theirs = ours;

    if (!find_mapping(pid, 0, &theirs))
        return false;
    *shift = theirs.start - ours.start;
    return true;
}

/* Where our own structure holds this pointer, or NONE. It spares a table for each version. */
static int offset_of(const void *structure, const void *pointer)
{
    const struct frame_reader reader = {cpython.layout, true};

    foreign_forget();
    for (int offset = 0; pointer && offset < SEARCHED_BYTES; offset += (int)sizeof pointer)
        if (pointer_at(&reader, (uintptr_t)structure, offset) == (uintptr_t)pointer)
            return offset;
    return NONE;
}

/* From the runtime to its interpreter, and from that to its newest thread. */
static struct {
    const void *runtime;
    int interpreter, thread;
} way = {NULL, NONE, NONE};

static bool learn_way(void)
{
    if (way.thread != NONE)
        return true;

    void *interpreter = cpython.main_interpreter();

    way.runtime = dlsym(RTLD_DEFAULT, "_PyRuntime");
    way.interpreter = offset_of(way.runtime, interpreter);
    if (way.interpreter == NONE)
        return false;

    const void *newest = cpython.newest_thread_state(interpreter);
    int offset = offset_of(interpreter, newest);

    if (newest == cpython.newest_thread_state(interpreter))
        way.thread = offset;
    return way.thread != NONE;
}

/* The interpreter lists its threads newest first. */
static const void *first_thread(uintptr_t shift)
{
    const struct frame_reader reader = {cpython.layout, true};
    uintptr_t interpreter = pointer_at(&reader, (uintptr_t)way.runtime + shift, way.interpreter);
    uintptr_t thread = pointer_at(&reader, interpreter, way.thread);

    for (size_t i = 0; i < MAX_THREADS && pointer_at(&reader, thread, THREAD_NEXT); i++)
        thread = pointer_at(&reader, thread, THREAD_NEXT);
    return pointer_at(&reader, thread, THREAD_INTERPRETER) == interpreter ? (const void *)thread
                                                                          : NULL;
}

bool python_child_enter(struct python_child *child)
{
    static const void *types[5];
    char path[32];

    if (!cpython.layout || !cpython.is_initialized() || !learn_way() ||
        (!child->thread && !find_shift(child->pid, &child->shift)))
        return false;
    snprintf(path, sizeof path, "/proc/%d/mem", (int)child->pid);
    memory_fd = open(path, O_RDONLY | O_CLOEXEC);
    if (memory_fd < 0)
        return false;
    memcpy(types,
           (const void *[]){cpython.code_type, cpython.text_type, cpython.integer_type,
                            cpython.float_type, cpython.tuple_type},
           sizeof types);
    foreign_aim(
        &(struct foreign_process){memory_fd, child->shift, types, sizeof types / sizeof *types});
    if (!child->thread)
        child->thread = first_thread(child->shift);
    if (!child->thread)
        python_child_leave();
    return child->thread;
}

void python_child_leave(void)
{
    foreign_aim(NULL);
    close(memory_fd);
}
