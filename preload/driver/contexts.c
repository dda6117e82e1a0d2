#include "preload/driver/contexts.h"

#include "preload/driver/driver.h"

#include <pthread.h>
#include <stdatomic.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct context contexts[MAX_CONTEXTS];
static atomic_size_t count;
static atomic_bool are_sharing;

static uint64_t id_of(CUcontext handle)
{
    unsigned long long id;

    /* The driver's ids may start at 0, which we keep for "none". */
    return driver.context_id(handle, &id) == CUDA_SUCCESS ? id + 1 : 0;
}

uint64_t contexts_current_id(void)
{
    return id_of(NULL);
}

static bool add(const struct context *context)
{
    size_t i = 0;

    pthread_mutex_lock(&lock);
    while (i < count && contexts[i].id != context->id)
        i++;

    bool is_new = i == count && i < MAX_CONTEXTS;

    if (is_new)
        contexts[count++] = *context;
    pthread_mutex_unlock(&lock);
    return is_new;
}

struct context contexts_current(void)
{
    struct context context = {.id = contexts_current_id(), .is_primary = true};

    if (context.id && driver.context_current(&context.handle) == CUDA_SUCCESS &&
        driver.context_device(&context.device) == CUDA_SUCCESS)
        add(&context);
    return context;
}

bool contexts_add(CUcontext handle, CUdevice device, bool is_primary)
{
    struct context context = {handle, id_of(handle), device, is_primary};

    return context.id && add(&context);
}

static uint64_t remove_matching(CUcontext handle, CUdevice device)
{
    uint64_t id = 0;

    pthread_mutex_lock(&lock);
    for (size_t i = 0; !id && i < count; i++) {
        if (handle ? contexts[i].handle == handle
                   : contexts[i].is_primary && contexts[i].device == device) {
            id = contexts[i].id;
            contexts[i] = contexts[--count];
        }
    }
    pthread_mutex_unlock(&lock);
    return id;
}

uint64_t contexts_remove(CUcontext handle)
{
    return handle ? remove_matching(handle, 0) : 0;
}

uint64_t contexts_remove_primary(CUdevice device)
{
    return remove_matching(NULL, device);
}

size_t contexts_list(CUcontext handles[MAX_CONTEXTS])
{
    pthread_mutex_lock(&lock);

    size_t listed = count;

    for (size_t i = 0; i < listed; i++)
        handles[i] = contexts[i].handle;
    pthread_mutex_unlock(&lock);
    return listed;
}

void contexts_note_sharing(void)
{
    are_sharing = true;
}

bool contexts_wait_suffices(bool is_device_memory)
{
    return !are_sharing && (is_device_memory || count <= 1);
}
