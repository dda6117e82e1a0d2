#include "collector/stacks/python_attach.h"

#include "collector/recording/note.h"
#include "collector/stacks/imports.h"
#include "collector/stacks/python.h"
#include "collector/stacks/python_objects.h"

#include <dlfcn.h>
#include <stdatomic.h>

static const struct python_layout layouts[] = {
    {8, 24, NONE, 24, 32, 56, 104, NONE, 1, NONE, 104, 112, 40, 120, 48, 72, 56, 64, 24, 360},
    {9, 24, NONE, 24, 32, 56, 104, NONE, 1, NONE, 104, 112, 40, 120, 48, 72, 56, 64, 24, 360},
    {10, 24, NONE, 24, 32, 56, 96, NONE, 2, NONE, 104, 112, 40, 120, 48, 72, 56, 64, 24, 352},
    {11, 56, 8, 48, 32, 24, 56, NONE, 0, 184, 112, 120, 72, 136, 48, 72, 24, 32, 24, 72},
    {12, 56, 0, 8, 0, 40, 56, 70, 0, 192, 112, 120, 68, 136, 40, 56, 24, 32, 24, 72},
    {13, 72, NONE, 8, 0, 40, 56, 70, 0, 200, 112, 120, 68, 136, 40, 56, 24, 32, 24, 72},
    {14, 72, NONE, 8, 0, 40, 56, 74, 0, 208, 112, 120, 68, 136, 40, 56, 24, 32, 32, 80},
};

static atomic_bool is_expected;

static bool find(void *function, const char *name)
{
    void *symbol = dlsym(RTLD_DEFAULT, name);

    memcpy(function, &symbol, sizeof symbol);
    return symbol;
}

static bool has(const char *name)
{
    return dlsym(RTLD_DEFAULT, name);
}

/*
 * 0 before 3.8. Py_GetVersion must not be called: it prints into one static buffer, so two threads
 * spoil each other's answer, and the interpreter's own sys.version. Before 3.11 there is no
 * constant, and a version is known by a function that it added.
 */
static int minor_version(void)
{
    const unsigned long *version = dlsym(RTLD_DEFAULT, "Py_Version");

    if (version)
        return *version >> 24 == 3 ? (int)(*version >> 16 & 0xff) : 0;
    return has("Py_NewRef") ? 10 : has("PyFrame_GetCode") ? 9 : has("Py_BytesMain") ? 8 : 0;
}

bool python_attach_quietly(void)
{
    int minor = minor_version();

    /* Free-threaded and debug builds lay their objects out differently. */
    bool is_usual =
        !has("_Py_MergeZeroLocalRefcount") && !has("_Py_NegativeRefcount") &&
        find(&cpython.code_type, "PyCode_Type") && find(&cpython.text_type, "PyUnicode_Type") &&
        find(&cpython.integer_type, "PyLong_Type") && find(&cpython.float_type, "PyFloat_Type") &&
        find(&cpython.tuple_type, "PyTuple_Type") &&
        find(&cpython.is_initialized, "Py_IsInitialized") &&
        find(&cpython.this_thread_state, "PyGILState_GetThisThreadState") &&
        find(&cpython.add_pending_call, "Py_AddPendingCall") &&
        find(&cpython.main_interpreter, "PyInterpreterState_Main") &&
        find(&cpython.newest_thread_state, "PyInterpreterState_ThreadHead");

    for (size_t i = 0; is_usual && i < sizeof layouts / sizeof *layouts; i++)
        if (layouts[i].minor == minor)
            cpython.layout = &layouts[i];
    return cpython.layout;
}

void python_attach(void)
{
    static atomic_bool has_told;

    if (cpython.layout || has_told || !has("Py_GetVersion") || python_attach_quietly() ||
        atomic_exchange(&has_told, true))
        return;

    int minor = minor_version();

    if (minor)
        note_write(NOTE_OTHER,
                   "this build of Python 3.%d is not one that cuprof knows, so stacks show "
                   "its C frames",
                   minor);
    else
        note_write(
            NOTE_OTHER,
            "this version of Python is not one that cuprof knows, so stacks show its C frames");
}

void python_attach_expect(const struct dl_phdr_info *module)
{
    if (imports_offered_by(module, "Py_GetVersion"))
        is_expected = true;
}

void python_attach_if_expected(void)
{
    if (is_expected)
        python_attach();
}

void python_call_soon(int (*function)(void *unused))
{
    if (python_this_thread())
        cpython.add_pending_call(function, NULL);
}
