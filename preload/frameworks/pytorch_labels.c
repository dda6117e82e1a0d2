/*
 * record_function's labels, as ranges. PyTorch calls its observers back for them, and cuprof asks
 * for that scope alone, so operators run as they do with no observer.
 */
#include "collector/annotations/ranges.h"
#include "collector/recording/recorder.h"
#include "collector/stacks/python.h"
#include "common/arch/abi.h"
#include "preload/frameworks/originals.h"
#include "preload/frameworks/pytorch_parts.h"

#include <errno.h>
#include <string.h>

#define OPTIMIZER_STEP "Optimizer.step#"

enum { USER_SCOPE = 7, SCOPES = 10, MOST_OPEN = 16 };

/* at::RecordFunctionCallback. */
struct torch_observer {
    void (*start)(void);
    void (*end)(const void *label, void *context);
    double share;
    bool scopes[SCOPES], needs_inputs, needs_outputs, needs_ids;
};

static const char *(*name_of)(const void *label);
static const char *package;
static bool marks_optimizer_steps;

/* One that has ended inside out is NULL, until those within it have ended too. */
static _Thread_local struct {
    const void *labels[MOST_OPEN];
    size_t depth;
} pushed __attribute__((tls_model("initial-exec")));

struct giver_search {
    bool is_inside, is_users;
};

/* The first frame past record_function's own, and a decorator's, is the one that gave the label. */
static bool is_giver(const char *file, void *argument)
{
    struct giver_search *search = argument;

    if (python_file_ends_with(file, "/torch/autograd/profiler.py")) {
        search->is_inside = true;
        return false;
    }
    if (!search->is_inside || python_file_ends_with(file, "/contextlib.py"))
        return false;
    search->is_users = strncmp(file, package, strlen(package)) != 0;
    return true;
}

/* PyTorch's own would put ranges in every report, and the phases tell the same. */
static void on_start(const void *label)
{
    int saved = errno;
    struct giver_search search = {0};

    python_find_file(is_giver, &search);
    if (search.is_users && pushed.depth < MOST_OPEN) {
        pushed.labels[pushed.depth++] = label;
        ranges_push(NULL, name_of(label));
    }
    errno = saved;
}

static void on_end(const void *label, void *context)
{
    int saved = errno;

    (void)context;
    for (size_t i = 0; i < pushed.depth; i++)
        if (pushed.labels[i] == label)
            pushed.labels[i] = NULL;
    for (; pushed.depth && !pushed.labels[pushed.depth - 1]; pushed.depth--)
        ranges_pop(NULL);
    if (marks_optimizer_steps &&
        strncmp(name_of(label), OPTIMIZER_STEP, strlen(OPTIMIZER_STEP)) == 0)
        recorder_write(
            &(struct record){RECORD_PHASE_END, .phase_end = {recorder_now(), PHASE_OPTIMIZER}});
    errno = saved;
}

bool pytorch_labels_start(void *library, const char *package_folder, bool marks_steps)
{
    uint64_t (*add_observer)(struct torch_observer);

    if (!originals_bind(library, (void *)&name_of, "_ZNK2at14RecordFunction4nameEv") ||
        !originals_bind(library, (void *)&add_observer,
                        "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE"))
        return false;
    package = package_folder;
    marks_optimizer_steps = marks_steps;
    abi_before_null_smart_pointer = on_start;
    add_observer((struct torch_observer){abi_null_smart_pointer, on_end, 1, {[USER_SCOPE] = true}});
    return true;
}
