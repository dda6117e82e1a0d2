/* What is known of the program's MPI and NCCL communicators, by their handles. Any thread. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

struct communicator {
    uint64_t identity; /* the same in every member's process; 0 if it is not known */
    uint32_t member, members;
    _Atomic uint64_t collectives; /* that this member has entered */
    _Atomic uint64_t children;    /* communicators that were made from it */
};

/* NULL if nothing is known. */
struct communicator *communicators_find(uintptr_t handle);

/* Handles with the same identity and member share one count. NULL if there is no room. */
struct communicator *communicators_add(uintptr_t handle, uint64_t identity, uint32_t member,
                                       uint32_t members);

/* Before the library may give the handle to another. */
void communicators_forget(uintptr_t handle);
