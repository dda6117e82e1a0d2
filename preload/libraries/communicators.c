#include "preload/libraries/communicators.h"

#include "collector/recording/hash.h"
#include "common/util/heat.h"
#include "common/util/lock.h"

enum { HANDLE_BITS = 13, HANDLES = 1 << HANDLE_BITS, PROBES = 16, MOST_COMMUNICATORS = 4096 };

static struct handle_slot {
    _Atomic uintptr_t handle;
    struct communicator *_Atomic communicator; /* NULL while the slot is free */
} slots[HANDLES];

static struct lock lock;
static struct communicator known[MOST_COMMUNICATORS];
static size_t known_count;

static struct handle_slot *slot_at(uintptr_t handle, size_t probe)
{
    return &slots[(hash_to_bits(handle, HANDLE_BITS) + probe) % HANDLES];
}

HOT struct communicator *communicators_find(uintptr_t handle)
{
    for (size_t probe = 0; probe < PROBES; probe++) {
        struct handle_slot *slot = slot_at(handle, probe);
        struct communicator *communicator = slot->communicator;

        if (communicator && slot->handle == handle)
            return communicator;
    }
    return NULL;
}

void communicators_forget(uintptr_t handle)
{
    for (size_t probe = 0; probe < PROBES; probe++)
        if (slot_at(handle, probe)->handle == handle)
            slot_at(handle, probe)->communicator = NULL;
}

static struct communicator *find_or_make(uint64_t identity, uint32_t member, uint32_t members)
{
    for (struct communicator *each = known; each < known + known_count; each++)
        if (each->identity == identity && each->member == member && each->members == members)
            return each;
    if (known_count == MOST_COMMUNICATORS)
        return NULL;
    known[known_count] = (struct communicator){identity, member, members};
    return &known[known_count++];
}

struct communicator *communicators_add(uintptr_t handle, uint64_t identity, uint32_t member,
                                       uint32_t members)
{
    if (!lock_take(&lock))
        return NULL;
    communicators_forget(handle);

    struct communicator *communicator = find_or_make(identity, member, members);

    for (size_t probe = 0; communicator && probe < PROBES; probe++) {
        struct handle_slot *slot = slot_at(handle, probe);

        if (!slot->communicator) {
            slot->handle = handle;
            slot->communicator = communicator;
            break;
        }
    }
    lock_release(&lock);
    return communicator;
}
