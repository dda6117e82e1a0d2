/* Errors, strings and finding the installed parts. */
#include "scripts/wrapper/wrapper.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((format(printf, 1, 0))) static void say_line(const char *format, va_list arguments)
{
    char line[2048];

    vsnprintf(line, sizeof line, format, arguments);
    for (char *c = line; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            *c = '?';
    fprintf(stderr, "cuprof: %s\n", line);
}

void say(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    say_line(format, arguments);
    va_end(arguments);
}

void fail(int status, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    say_line(format, arguments);
    va_end(arguments);
    _exit(status);
}

char *text_of(const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);

    int length = vasprintf(&text, format, arguments);

    va_end(arguments);
    if (length < 0)
        fail(EXIT_OWN_FAILURE, "out of memory");
    return text;
}

void set_variable(const char *name, const char *value)
{
    if (setenv(name, value, 1) != 0)
        fail(EXIT_OWN_FAILURE, "cannot set %s: %s", name, strerror(errno));
}

char *find_part(const char *installed, const char *built)
{
    char *self = realpath("/proc/self/exe", NULL);

    if (!self)
        fail(EXIT_OWN_FAILURE, "cannot find its own file: %s", strerror(errno));
    *strrchr(self, '/') = '\0';

    char *first = text_of("%s/" LIBDIR_FROM_BINDIR "/%s", self, installed);
    char *second = text_of("%s/%s", self, built);
    char *path = realpath(second, NULL);

    if (!path)
        path = realpath(first, NULL);
    if (!path)
        fail(EXIT_OWN_FAILURE, "%s is not part of this installation (looked for %s)", built, first);
    free(self);
    free(first);
    free(second);
    return path;
}

char *find_report_tool(void)
{
    return find_part("cuprof/cuprof-report", "cuprof-report");
}
