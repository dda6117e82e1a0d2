#include "preload/driver/contexts.h"

#include "collector/cupti/devices.h"
#include "common/util/heat.h"
#include "common/util/lock.h"
#include "common/util/patience.h"
#include "preload/driver/driver.h"

#include <stdatomic.h>

static struct lock lock;
static struct known_context contexts[MAX_CONTEXTS];
static atomic_size_t count;
static atomic_bool are_sharing, has_lost_track;

/* One GPU has one primary context, and any other is made through a hook. */
enum context_choice { NOT_COUNTED, ONLY_ONE, SEVERAL };

HOT_DATA static _Atomic enum context_choice choice;

static bool take_lock(void)
{
    if (lock_take(&lock))
        return true;
    has_lost_track = true;
    return false;
}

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

void contexts_expect_another(void)
{
    choice = SEVERAL;
}

COLD static void count_devices(void)
{
    enum context_choice expected = NOT_COUNTED;
    int devices = 0;

    driver.device_count(&devices);
    atomic_compare_exchange_strong(&choice, &expected, devices == 1 ? ONLY_ONE : SEVERAL);
}

bool contexts_is_only_one(void)
{
    if (choice == NOT_COUNTED)
        count_devices();
    return choice == ONLY_ONE;
}

CUcontext contexts_current_of_several(void)
{
    CUcontext handle = NULL;

    if (SELDOM(!contexts_is_only_one()))
        driver.context_current(&handle);
    return handle;
}

/* Where a new context goes: at the end, or in a full list over a retired one. */
static size_t free_place(void)
{
    size_t i = 0;

    if (count < MAX_CONTEXTS)
        return count++;
    while (i < MAX_CONTEXTS && contexts[i].handle)
        i++;
    return i;
}

static bool add(const struct known_context *context)
{
    size_t i = 0;

    if (!take_lock())
        return false;
    while (i < count && contexts[i].id != context->id)
        i++;

    bool is_new = i == count;

    if (is_new)
        i = free_place();
    if (i == MAX_CONTEXTS)
        has_lost_track = true;
    else if (is_new || !contexts[i].handle)
        contexts[i] = *context;
    lock_release(&lock);
    if (is_new)
        devices_note_use((uint32_t)context->device);
    return is_new;
}

struct known_context contexts_current(void)
{
    struct known_context context = {.id = contexts_current_id(), .is_primary = true};

    if (context.id && driver.context_current(&context.handle) == CUDA_SUCCESS &&
        driver.context_device(&context.device) == CUDA_SUCCESS)
        add(&context);
    return context;
}

bool contexts_add(CUcontext handle, CUdevice device, bool is_primary)
{
    struct known_context context = {handle, id_of(handle), device, is_primary};

    return context.id && add(&context);
}

static uint64_t remove_matching(CUcontext handle, CUdevice device)
{
    uint64_t id = 0;

    if (!take_lock())
        return 0;
    for (size_t i = 0; !id && i < count; i++) {
        if (handle ? contexts[i].handle == handle
                   : contexts[i].is_primary && contexts[i].device == device) {
            id = contexts[i].id;
            contexts[i] = contexts[--count];
        }
    }
    lock_release(&lock);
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

void contexts_retire(CUcontext handle)
{
    if (!take_lock())
        return;
    for (size_t i = 0; i < count; i++)
        if (contexts[i].handle == handle)
            contexts[i].handle = NULL;
    lock_release(&lock);
}

bool contexts_are_all_known(void)
{
    return !has_lost_track;
}

static CUresult poll_current(CUcontext context, struct patience *patience)
{
    CUevent event;
    CUresult result = driver.event_create(&event, CU_EVENT_DISABLE_TIMING);

    if (result != CUDA_SUCCESS)
        return result;
    result = driver.context_record(context, event);
    if (result == CUDA_SUCCESS)
        while ((result = driver.event_query(event)) == CUDA_ERROR_NOT_READY &&
               patience_nap(patience))
            continue;
    driver.event_destroy(event);
    return result;
}

static bool is_idle(CUcontext context, struct patience *patience)
{
    if (driver.context_push(context) != CUDA_SUCCESS)
        return false;

    CUresult result =
        driver.context_record ? poll_current(context, patience) : driver.context_wait();

    driver.context_pop(&context);
    return result == CUDA_SUCCESS;
}

bool contexts_are_idle(uint64_t patience_ns)
{
    CUcontext handles[MAX_CONTEXTS];
    size_t busy = 0;

    if (has_lost_track || !take_lock())
        return false;
    for (size_t i = 0; i < count; i++)
        if (contexts[i].handle)
            handles[busy++] = contexts[i].handle;
    lock_release(&lock);

    /* Even an idle context needs a moment to answer, so each gets its share of the time. */
    uint64_t share = busy ? patience_ns / busy : 0, least = 500 * NS_PER_US;

    while (busy && is_idle(handles[busy - 1], &(struct patience){share > least ? share : least}))
        busy--;
    return !busy;
}

void contexts_note_sharing(void)
{
    are_sharing = true;
}

bool contexts_wait_suffices(bool is_device_memory)
{
    return !are_sharing && !has_lost_track && (is_device_memory || count <= 1);
}
