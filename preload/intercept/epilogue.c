#include "preload/intercept/epilogue.h"

#include "collector/recording/recorder.h"
#include "common/util/report_process.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static const char *tool;

void epilogue_prepare(void)
{
    if (!process.is_wrapped && !process.settings.quiet)
        tool = recorder_report_tool();
}

/* The program's preloads are not meant for our tool. The process ends before this need be freed. */
static char **tool_environment(void)
{
    size_t count = 0, kept = 0;

    while (environ && environ[count])
        count++;

    char **variables = mmap(NULL, (count + 1) * sizeof *variables, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (variables == MAP_FAILED)
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (strncmp(environ[i], "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
            variables[kept++] = environ[i];
    return variables;
}

/* Without printf, which may allocate. `end` is the end of a buffer that is large enough. */
static const char *in_decimal(unsigned number, char *end)
{
    *--end = '\0';
    do
        *--end = (char)('0' + number % 10);
    while (number /= 10);
    return end;
}

/* Every rank of a job runs the tool, which stays silent in all but one. */
void epilogue_print(void)
{
    bool is_job = process.membership.id[0];
    char rank[16];

    if (process.is_wrapped || process.settings.quiet || !recorder_has_stderr())
        return;

    char **variables = tool_environment();
    const char *words[] = {
        tool,
        "epilogue",
        is_job ? process.folder : recorder_path(),
        process.run_id,
        is_job ? in_decimal((unsigned)process.membership.rank, rank + sizeof rank) : NULL,
        NULL};

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);

    /* SIGCHLD stays blocked: the program's handler must not hear of a child it never made. */
    int error = tool && variables ? report_process_run(words, variables, is_job) : ENOMEM;

    /* By number, since strerror may allocate to translate its text. */
    if (error)
        recorder_warn("cannot run %s (errno %d); the trace is %s", tool ? tool : "cuprof-report",
                      error, recorder_path());
}
