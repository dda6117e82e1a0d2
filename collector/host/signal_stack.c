#include "collector/host/signal_stack.h"

#include "collector/recording/thread.h"
#include "common/util/filters.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

/* The program's own handlers run there too if they have SA_ONSTACK, so it is generous. */
enum { LENT_BYTES = 2 << 20, GUARD_BYTES = 64 << 10 };

static _Thread_local struct {
    struct signal_stack *room;
    void *lent; /* outlasts a fork, as the alternate stack does */
} own __attribute__((tls_model("initial-exec")));

static void *map_stack(void)
{
    char *base = mmap(NULL, GUARD_BYTES + LENT_BYTES, PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);

    if (base == MAP_FAILED)
        return NULL;
    if (mprotect(base + GUARD_BYTES, LENT_BYTES, PROT_READ | PROT_WRITE) == 0)
        return base + GUARD_BYTES;
    munmap(base, GUARD_BYTES + LENT_BYTES);
    return NULL;
}

/*
 * The signal may come while a handler of the program's is using the stack, so one frame is not
 * enough. Four is the C library's advice. Any flag is SS_AUTODISARM, under which the stack comes
 * and goes.
 */
static bool is_roomy(const stack_t *stack)
{
    enum { FRAME_SIZE_KEY = 51, USUAL_FRAME = 4096, FRAMES = 4 };
    size_t frame = getauxval(FRAME_SIZE_KEY); /* AT_MINSIGSTKSZ, which older kernels lack */

    return !(stack->ss_flags & ~SS_ONSTACK) &&
           stack->ss_size >= FRAMES * (frame ? frame : USUAL_FRAME);
}

static bool is_removal(const stack_t *stack)
{
    return stack->ss_flags == SS_DISABLE;
}

bool signal_stack_suits(const stack_t *stack)
{
    return is_removal(stack) ? own.lent != NULL : is_roomy(stack);
}

bool signal_stack_withdraw(void)
{
    return own.room && atomic_exchange(&own.room->has_room, false);
}

int signal_stack_change(const stack_t *stack, stack_t *former, sigaltstack_function change)
{
    const stack_t lent = {.ss_sp = own.lent, .ss_size = LENT_BYTES};
    int result = change(stack && own.lent && is_removal(stack) ? &lent : stack, former);
    stack_t now;

    if (result == 0 && former && own.lent && former->ss_sp == own.lent)
        *former = (stack_t){.ss_flags = SS_DISABLE};
    if (stack && own.room && change(NULL, &now) == 0) {
        own.room->has_room = is_roomy(&now);
        own.room->changes++;
    }
    return result;
}

/* sigaltstack is cuprof's own here, so asking it for no stack installs the lent one. */
static bool make_room(struct signal_stack *room)
{
    stack_t programs;

    if (!filters_allow(SYS_sigaltstack) || sigaltstack(NULL, &programs) != 0)
        return false;
    if (!own.lent && !room->memory)
        room->memory = map_stack();
    if (!own.lent)
        own.lent = room->memory;
    thread_find_stack(&room->low, &room->high);
    return is_removal(&programs) ? own.lent && sigaltstack(&programs, NULL) == 0
                                 : is_roomy(&programs);
}

void signal_stack_prepare(struct signal_stack *room)
{
    if (own.room)
        return;
    room->has_room = make_room(room);
    room->changes++;
    own.room = room;
}

void signal_stack_after_fork(void)
{
    own.room = NULL;
}
