/*
 * CuPy's arrays come from MemoryPool.malloc, as PooledMemory objects. Once their module has run,
 * the C functions behind that method and behind the object's end are replaced. CuPy's own memory
 * hooks would serve only the thread that set them, and the program could see them.
 *
 * Everything here runs where CuPy itself does: on the program's thread, which holds the GIL.
 */
#include "collector/recording/recorder.h"
#include "collector/stacks/imports.h"
#include "collector/stacks/modules.h"
#include "preload/driver/real_dlsym.h"
#include "preload/frameworks/allocators.h"
#include "preload/frameworks/framework.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

/* CPython's structures, as far as they are the same in every version that has a GIL. */
struct object {
    ptrdiff_t references;
    struct object_type *type;
};

union python_function {
    uintptr_t address;
    void *pointer;
    struct object *(*initialize)(void);
    int (*execute)(struct object *module);
    void (*end)(struct object *object);
    struct object *(*call)(struct object *self, struct object *const *arguments, ptrdiff_t count,
                           struct object *keywords);
};

struct object_type {
    struct object head;
    uintptr_t size, name, basic_size, item_size;
    union python_function end;
};

struct method_definition {
    const char *name;
    union python_function function;
    int flags;
};

struct module_definition {
    struct object head;
    uintptr_t initialize, index, copy, name, text, size, methods;
    struct module_slot {
        int kind;
        union python_function function;
    } * slots;
};

enum { SLOT_EXECUTE = 2, TAKES_VECTOR_AND_KEYWORDS = 0x82 };

static struct {
    struct object *(*attribute)(struct object *object, struct object *name);
    struct object *(*make_name)(const char *text);
    size_t (*to_number)(struct object *integer);
    void (*release)(struct object *object);
    int (*error_matches)(struct object *kind);
    void (*take_error)(struct object **kind, struct object **value, struct object **traceback);
    void (*put_error)(struct object *kind, struct object *value, struct object *traceback);
    void (*clear_error)(void);
    const struct object_type *definition_type, *descriptor_type;
} python;

static struct {
    struct dl_phdr_info library;
    union python_function initialize, execute, malloc, free, end;
    struct object_type *pooled_type;
    struct object *out_of_memory, *mem, *ptr, *size, *device_id;
} cupy;

/* The program's pending exception, which must outlast whatever is asked of an object. */
struct python_error {
    struct object *kind, *value, *traceback;
};

static struct python_error set_error_aside(void)
{
    struct python_error error;

    python.take_error(&error.kind, &error.value, &error.traceback);
    return error;
}

/* It also drops any exception that was raised meanwhile. */
static void restore_error(struct python_error error)
{
    python.put_error(error.kind, error.value, error.traceback);
}

/* 0 if there is none. */
static size_t number_in(struct object *object, struct object *name)
{
    struct object *value = python.attribute(object, name);
    size_t number = value ? python.to_number(value) : SIZE_MAX;

    python.release(value);
    if (number != SIZE_MAX)
        return number;
    python.clear_error();
    return 0;
}

static void record_block(struct object *pointer, const void *frame)
{
    struct object *memory = python.attribute(pointer, cupy.mem);

    if (!memory)
        python.clear_error();
    else if (memory->type == cupy.pooled_type)
        allocators_record(ALLOCATOR_CUPY, number_in(memory, cupy.ptr), number_in(memory, cupy.size),
                          (int)number_in(memory, cupy.device_id), frame);
    python.release(memory);
}

static void record_failure(struct object *size)
{
    struct python_error error = set_error_aside();
    size_t bytes = python.to_number(size);

    if (bytes != SIZE_MAX)
        allocators_record_failure(ALLOCATOR_CUPY, bytes, allocators_current_device());
    restore_error(error);
}

/* The size is the only argument, and comes first whether or not it has a keyword. */
static struct object *pool_malloc(struct object *pool, struct object *const *arguments,
                                  ptrdiff_t count, struct object *keywords)
{
    bool was_in_pool = allocators_in_pool;

    allocators_in_pool = true;

    struct object *pointer = cupy.malloc.call(pool, arguments, count, keywords);

    allocators_in_pool = was_in_pool;
    if (!allocators_are_watched())
        return pointer;
    if (pointer)
        record_block(pointer, __builtin_frame_address(0));
    else if (python.error_matches(cupy.out_of_memory))
        record_failure(arguments[0]);
    return pointer;
}

/* CuPy clears the address of a block that it has taken back. */
static void record_free(struct object *memory)
{
    if (!allocators_are_watched())
        return;

    struct python_error error = set_error_aside();
    uintptr_t address = number_in(memory, cupy.ptr);

    if (address)
        allocators_record_free(address);
    restore_error(error);
}

static struct object *memory_free(struct object *memory, struct object *const *arguments,
                                  ptrdiff_t count, struct object *keywords)
{
    if (!count && !keywords)
        record_free(memory);
    return cupy.free.call(memory, arguments, count, keywords);
}

/* Without a reference for the while, reading an attribute could end the object a second time. */
static void memory_end(struct object *memory)
{
    memory->references++;
    record_free(memory);
    memory->references--;
    cupy.end.end(memory);
}

static bool is_in_library(const void *address)
{
    return modules_segment_at(&cupy.library, PT_LOAD, (uintptr_t)address);
}

/* A borrowed reference, which the holder keeps alive; or NULL. */
static struct object *member(struct object *holder, const char *text)
{
    struct object *name = python.make_name(text);
    struct object *found = holder && name ? python.attribute(holder, name) : NULL;

    if (!found)
        python.clear_error();
    python.release(name);
    python.release(found);
    return found;
}

/* Cython makes a method either a descriptor of Python's, or its own kind of built-in function. */
static struct method_definition *method_of(struct object *type, const char *name)
{
    enum { WORD_IN_FUNCTION = 2, WORD_IN_DESCRIPTOR = 5 };
    struct object *method = member(type, name);

    if (!method || method->type->basic_size <= WORD_IN_DESCRIPTOR * sizeof(void *))
        return NULL;

    struct method_definition *definition =
        ((void **)method)[method->type == python.descriptor_type ? WORD_IN_DESCRIPTOR
                                                                 : WORD_IN_FUNCTION];

    return is_in_library(definition) && is_in_library(definition->name) &&
                   strcmp(definition->name, name) == 0 &&
                   definition->flags == TAKES_VECTOR_AND_KEYWORDS
               ? definition
               : NULL;
}

static bool replace(union python_function *place, union python_function *original, uintptr_t ours)
{
    *original = *place;
    return imports_rebind(&(struct import){&cupy.library, .slot = &place->address}, ours);
}

static bool has_field(struct object *type, const char *text, struct object **name)
{
    return member(type, text) && (*name = python.make_name(text));
}

static void attach(struct object *module)
{
    struct object *pooled = member(module, "PooledMemory");
    struct method_definition *allocate = method_of(member(module, "MemoryPool"), "malloc"),
                             *release = method_of(pooled, "free");

    cupy.out_of_memory = member(module, "OutOfMemoryError");
    cupy.pooled_type = (struct object_type *)pooled;
    if (!allocate || !release || !cupy.out_of_memory ||
        !is_in_library(cupy.pooled_type->end.pointer) ||
        !has_field(member(module, "MemoryPointer"), "mem", &cupy.mem) ||
        !has_field(pooled, "ptr", &cupy.ptr) || !has_field(pooled, "size", &cupy.size) ||
        !has_field(pooled, "device_id", &cupy.device_id) ||
        !replace(&release->function, &cupy.free, (uintptr_t)memory_free))
        return;
    cupy.out_of_memory->references++;
    cupy.end = cupy.pooled_type->end;
    cupy.pooled_type->end.end = memory_end;
    replace(&allocate->function, &cupy.malloc, (uintptr_t)pool_malloc);
}

static int execute(struct object *module)
{
    int result = cupy.execute.execute(module);

    if (result == 0 && !cupy.free.address)
        attach(module);
    return result;
}

static struct object *initialize(void)
{
    struct object *made = cupy.initialize.initialize();
    struct module_slot *slot = made && made->type == python.definition_type && !cupy.execute.address
                                   ? ((struct module_definition *)made)->slots
                                   : NULL;

    while (slot && slot->kind && slot->kind != SLOT_EXECUTE)
        slot++;
    if (slot && slot->kind)
        replace(&slot->function, &cupy.execute, (uintptr_t)execute);
    return made;
}

/* Builds without a GIL lay their objects out differently, and so may those for debugging. */
static bool find_python(void)
{
    const struct {
        void *place;
        const char *name;
    } wanted[] = {
        {&python.attribute, "PyObject_GetAttr"},
        {&python.make_name, "PyUnicode_InternFromString"},
        {&python.to_number, "PyLong_AsSize_t"},
        {&python.release, "Py_DecRef"},
        {&python.error_matches, "PyErr_ExceptionMatches"},
        {&python.take_error, "PyErr_Fetch"},
        {&python.put_error, "PyErr_Restore"},
        {&python.clear_error, "PyErr_Clear"},
        {&python.definition_type, "PyModuleDef_Type"},
        {&python.descriptor_type, "PyMethodDescr_Type"},
    };

    for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++) {
        void *symbol = real_dlsym(RTLD_DEFAULT, wanted[i].name);

        if (!symbol)
            return false;
        memcpy(wanted[i].place, &symbol, sizeof symbol);
    }
    return !real_dlsym(RTLD_DEFAULT, "_Py_MergeZeroLocalRefcount") &&
           !real_dlsym(RTLD_DEFAULT, "_Py_NegativeRefcount");
}

static void *look_up(void *handle, const char *name)
{
    union python_function found = {.pointer = real_dlsym(handle, name)};
    struct dl_phdr_info library;
    int saved = errno;

    if (!found.address || !process.settings.level || cupy.initialize.address ||
        !modules_find_holder(found.address, &library) ||
        !strstr(library.dlpi_name, "cupy/cuda/memory."))
        return found.pointer;
    if (find_python()) {
        cupy.library = library;
        cupy.initialize = found;
        found.initialize = initialize;
    }
    dlerror();
    errno = saved;
    return found.pointer;
}

const struct framework cupy_framework = {.prefix = "PyInit_memory", .look_up = look_up};
