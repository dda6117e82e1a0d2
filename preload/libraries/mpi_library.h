/*
 * Questions to the program's MPI, whichever binary interface it has. None communicates. Each is
 * asked only about handles that MPI has just accepted, since it reports a bad one to the program's
 * error handler. Any thread.
 */
#pragma once

#include "preload/libraries/communicators.h"
#include "preload/libraries/library_call.h"

#include <link.h>

/* Whether the module is Open MPI, or has MPICH's interface. */
bool mpi_library_is(const struct dl_phdr_info *module);

/* The same, but only for the first such module. The functions below ask that one. */
bool mpi_library_adopt(const struct dl_phdr_info *module);

/* MPICH's handles are ints, so the upper half of their word is junk. */
uintptr_t mpi_library_handle(word argument);
uintptr_t mpi_library_handle_at(const void *place);
bool mpi_library_is_in_place(word buffer);

/* NULL if MPI does not tell. One that joins two groups has no members and no identity. */
struct communicator *mpi_library_learn(uintptr_t communicator);
uint32_t mpi_library_type_size(uintptr_t type);
