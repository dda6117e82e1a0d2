/*
 * Stands in for the module cupy.cuda.memory. It declares what it needs of CPython's stable
 * interface itself, so that building the tests takes no Python headers.
 */
#include <cuda.h>
#include <stddef.h>
#include <stdint.h>

struct object {
    ptrdiff_t references;
    void *type;
};

typedef struct object *method(struct object *self, struct object *const *arguments, ptrdiff_t count,
                              struct object *keywords);

struct method_definition {
    const char *name;
    method *function;
    int flags;
    const char *text;
};

struct member_definition {
    const char *name;
    int kind;
    ptrdiff_t offset;
    int flags;
    const char *text;
};

struct slot {
    int kind;
    union {
        void *table;
        void (*end)(struct object *object);
        int (*execute)(struct object *module);
    };
};

struct type_definition {
    const char *name;
    int size, item_size;
    unsigned flags;
    struct slot *slots;
};

enum { SLOT_EXECUTE = 2, SLOT_END = 52, SLOT_METHODS = 64, SLOT_MEMBERS = 72 };
enum { MEMBER_LONG = 2, MEMBER_OBJECT = 6, VECTOR_AND_KEYWORDS = 0x82, POOL_BYTES = 16 << 20 };

extern struct object *PyExc_MemoryError;
struct object *PyModuleDef_Init(void *definition);
struct object *PyType_FromSpec(struct type_definition *definition);
struct object *PyType_GenericAlloc(struct object *type, ptrdiff_t items);
struct object *PyErr_NewException(const char *name, struct object *base, struct object *members);
struct object *PyLong_FromLong(long value);
int PyModule_AddObject(struct object *module, const char *name, struct object *value);
long PyLong_AsLong(struct object *integer);
void PyErr_SetString(struct object *kind, const char *text);
void PyObject_Free(void *memory);
void Py_DecRef(struct object *object);
struct object *PyInit_memory(void);

struct pooled {
    struct object head;
    long ptr, size, device_id;
};

struct pointer {
    struct object head;
    struct object *mem;
};

static struct object *pooled_type, *pointer_type, *out_of_memory;
static CUdeviceptr pool;
static long given;

static struct object *pool_malloc(struct object *self, struct object *const *arguments,
                                  ptrdiff_t count, struct object *keywords)
{
    long size = (PyLong_AsLong(arguments[0]) + 255) / 256 * 256;

    (void)self, (void)count, (void)keywords;
    if (!pool)
        cuMemAlloc(&pool, POOL_BYTES);
    if (given + size > POOL_BYTES) {
        PyErr_SetString(out_of_memory, "no room");
        return NULL;
    }

    struct pooled *memory = (struct pooled *)PyType_GenericAlloc(pooled_type, 0);
    struct pointer *pointer = (struct pointer *)PyType_GenericAlloc(pointer_type, 0);

    memory->ptr = (long)pool + given;
    memory->size = size;
    given += size;
    pointer->mem = &memory->head;
    return &pointer->head;
}

static void take_back(struct pooled *memory)
{
    if (memory->ptr == (long)pool + given - memory->size)
        given -= memory->size;
    memory->ptr = 0;
}

static struct object *pooled_free(struct object *self, struct object *const *arguments,
                                  ptrdiff_t count, struct object *keywords)
{
    (void)arguments, (void)count, (void)keywords;
    take_back((struct pooled *)self);
    return PyLong_FromLong(0);
}

static void pooled_end(struct object *self)
{
    take_back((struct pooled *)self);
    PyObject_Free(self);
}

static void pointer_end(struct object *self)
{
    Py_DecRef(((struct pointer *)self)->mem);
    PyObject_Free(self);
}

static struct object *add_type(struct object *module, const char *name, int size,
                               struct slot *slots)
{
    struct object *type = PyType_FromSpec(&(struct type_definition){name, size, .slots = slots});

    PyModule_AddObject(module, name + sizeof "memory", type);
    return type;
}

static int execute(struct object *module)
{
    static struct method_definition of_pool[] = {{"malloc", pool_malloc, VECTOR_AND_KEYWORDS}, {0}},
                                    of_pooled[] = {{"free", pooled_free, VECTOR_AND_KEYWORDS}, {0}};
    static struct member_definition in_pointer[] = {
        {"mem", MEMBER_OBJECT, offsetof(struct pointer, mem)}, {0}};
    static struct member_definition in_pooled[] = {
        {"ptr", MEMBER_LONG, offsetof(struct pooled, ptr)},
        {"size", MEMBER_LONG, offsetof(struct pooled, size)},
        {"device_id", MEMBER_LONG, offsetof(struct pooled, device_id)},
        {0}};

    add_type(module, "memory.MemoryPool", sizeof(struct object),
             (struct slot[]){{SLOT_METHODS, .table = of_pool}, {0}});
    pointer_type = add_type(
        module, "memory.MemoryPointer", sizeof(struct pointer),
        (struct slot[]){{SLOT_MEMBERS, .table = in_pointer}, {SLOT_END, .end = pointer_end}, {0}});
    pooled_type = add_type(module, "memory.PooledMemory", sizeof(struct pooled),
                           (struct slot[]){{SLOT_METHODS, .table = of_pooled},
                                           {SLOT_MEMBERS, .table = in_pooled},
                                           {SLOT_END, .end = pooled_end},
                                           {0}});
    out_of_memory = PyErr_NewException("memory.OutOfMemoryError", PyExc_MemoryError, NULL);
    return PyModule_AddObject(module, "OutOfMemoryError", out_of_memory);
}

struct object *PyInit_memory(void)
{
    static struct slot slots[] = {{SLOT_EXECUTE, .execute = execute}, {0}};
    static struct {
        struct object head;
        uintptr_t initialize, index, copy;
        const char *name, *text;
        uintptr_t size, methods;
        struct slot *slots;
        uintptr_t traverse, clear, free;
    } definition = {{1}, .name = "memory", .slots = slots};

    return PyModuleDef_Init(&definition);
}
