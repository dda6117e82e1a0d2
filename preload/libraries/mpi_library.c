#include "preload/libraries/mpi_library.h"

#include "collector/recording/hash.h"
#include "collector/stacks/imports.h"
#include "common/util/lock.h"

/* Translating a rank can take a search of the world, so a few members stand for all. */
enum { TELLING_MEMBERS = 8 };

enum { MPICH_WORLD = 0x44000000, OPEN_MPI_FORTRAN_WORLD = 0 };
#define MPICH_IN_PLACE ((word)-1)
#define OPEN_MPI_IN_PLACE ((word)1)

#define QUESTIONS(X)                                                                               \
    X(Initialized)                                                                                 \
    X(Comm_test_inter)                                                                             \
    X(Comm_size) X(Comm_rank) X(Comm_group) X(Group_translate_ranks) X(Group_free) X(Type_size)

#define ENUMERATE(name) ASK_##name,
enum question { QUESTIONS(ENUMERATE) QUESTION_COUNT };

static struct mpi_library {
    uintptr_t questions[QUESTION_COUNT];
    uintptr_t from_fortran; /* Open MPI's MPI_Comm_f2c; 0 for MPICH */
} mpi;

static bool find_functions(const struct dl_phdr_info *module, struct mpi_library *found)
{
#define NAME(name) "PMPI_" #name,
    static const char *const names[] = {QUESTIONS(NAME)};

    if (imports_offered_by(module, "ompi_mpi_comm_world"))
        found->from_fortran = imports_offered_by(module, "PMPI_Comm_f2c");
    if (!found->from_fortran && !imports_offered_by(module, "MPIR_Dup_fn"))
        return false;
    for (size_t i = 0; i < QUESTION_COUNT; i++) {
        found->questions[i] = imports_offered_by(module, names[i]);
        if (!found->questions[i])
            return false;
    }
    return true;
}

bool mpi_library_is(const struct dl_phdr_info *module)
{
    return find_functions(module, &(struct mpi_library){0});
}

bool mpi_library_adopt(const struct dl_phdr_info *module)
{
    static struct lock lock;
    struct mpi_library found = {0};

    if (!find_functions(module, &found) || !lock_take(&lock))
        return false;
    if (!mpi.questions[0])
        mpi = found;

    bool is_adopted = mpi.questions[0] == found.questions[0];

    lock_release(&lock);
    return is_adopted;
}

uintptr_t mpi_library_handle(word argument)
{
    return mpi.from_fortran ? argument : (uint32_t)argument;
}

uintptr_t mpi_library_handle_at(const void *place)
{
    return mpi.from_fortran ? *(const uintptr_t *)place : *(const uint32_t *)place;
}

bool mpi_library_is_in_place(word buffer)
{
    return buffer == (mpi.from_fortran ? OPEN_MPI_IN_PLACE : MPICH_IN_PLACE);
}

static bool ask(enum question question, word w0, word w1, word w2, word w3, word w4)
{
    return ((int (*)(word, word, word, word, word))mpi.questions[question])(w0, w1, w2, w3, w4) ==
           0;
}

static bool ask_about(enum question question, word handle, void *answer)
{
    return ask(question, handle, (word)answer, 0, 0, 0);
}

static uintptr_t world(void)
{
    return mpi.from_fortran ? ((uintptr_t(*)(int))mpi.from_fortran)(OPEN_MPI_FORTRAN_WORLD)
                            : MPICH_WORLD;
}

static bool translate(uintptr_t communicator, int count, const int *members, int *in_world)
{
    uintptr_t own = 0, all = 0;
    bool is_done =
        ask_about(ASK_Comm_group, communicator, &own) && ask_about(ASK_Comm_group, world(), &all) &&
        ask(ASK_Group_translate_ranks, own, (word)count, (word)members, all, (word)in_world);

    if (own)
        ask(ASK_Group_free, (word)&own, 0, 0, 0, 0);
    if (all)
        ask(ASK_Group_free, (word)&all, 0, 0, 0, 0);
    return is_done;
}

/*
 * Who its members are. A copy has the same identity, which does no harm: every member enters the
 * collectives of both equally often. A program that uses sessions has no world.
 */
static uint64_t identity_of(uintptr_t communicator, int size)
{
    int count = size < TELLING_MEMBERS ? size : TELLING_MEMBERS, has_world = 0;
    int members[TELLING_MEMBERS] = {0}, in_world[TELLING_MEMBERS] = {0};

    for (int i = 1; i < count; i++)
        members[i] = (int)((int64_t)i * (size - 1) / (count - 1));
    if (!ask(ASK_Initialized, (word)&has_world, 0, 0, 0, 0) || !has_world ||
        !translate(communicator, count, members, in_world))
        return 0;
    return hash_bytes(in_world, sizeof in_world, (uint64_t)size);
}

struct communicator *mpi_library_learn(uintptr_t communicator)
{
    int joins_two = 0, size = 0, rank = 0;

    if (!ask_about(ASK_Comm_test_inter, communicator, &joins_two))
        return NULL;
    if (joins_two)
        return communicators_add(communicator, 0, 0, 0);
    if (!ask_about(ASK_Comm_size, communicator, &size) ||
        !ask_about(ASK_Comm_rank, communicator, &rank))
        return NULL;
    return communicators_add(communicator, identity_of(communicator, size), (uint32_t)rank,
                             (uint32_t)size);
}

uint32_t mpi_library_type_size(uintptr_t type)
{
    int size = 0;

    return ask_about(ASK_Type_size, type, &size) && size > 0 ? (uint32_t)size : 0;
}
