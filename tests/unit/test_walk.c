/* The sampler's unwinding, on snapshots of this thread. It needs nothing that an emulator lacks. */
#include "collector/host/walk.h"

#include "collector/stacks/foreign_memory.h"
#include "tests/unit/support.h"

#include <alloca.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

enum { DEPTH = 64, CALLS = 3 };

static struct snapshot snapshot;
static volatile sig_atomic_t is_taken;
static volatile size_t room = 200;
static bool hides_fp;
static uintptr_t returns[CALLS], walked[DEPTH];
static size_t depth;

/* In place of the real one, whose system call qemu lacks. Nothing is unmapped meanwhile. */
__attribute__((no_sanitize("address"))) bool foreign_read(void *out, uintptr_t address, size_t size)
{
    unsigned char resident;
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);

    if (mincore((void *)(address / page * page), 1, &resident) != 0)
        return false;
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)out)[i] = ((const volatile uint8_t *)address)[i];
    return true;
}

static void take_and_walk(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    if (is_taken || !returns[0])
        return;
    snapshot.registers = arch_registers_of_signal(context);
    if (hides_fp)
        snapshot.registers.fp = 0;
    depth = walk_stack(&snapshot, walked, DEPTH);
    is_taken = true;
}

/* It calls nothing, so on some processors its return address is only in a register. */
__attribute__((noinline)) static void spin(void)
{
    *(volatile uintptr_t *)&returns[0] = (uintptr_t)__builtin_return_address(0);
    while (!is_taken)
        continue;
}

/* Only its frame pointer says where this frame ends. */
__attribute__((noinline)) static void grow(void)
{
    char *bytes = memset(alloca(room), 0, room);

    returns[1] = (uintptr_t)__builtin_return_address(0);
    spin();
    __asm__ volatile("" : : "r"(bytes) : "memory");
}

__attribute__((noinline)) static void outer(void)
{
    returns[2] = (uintptr_t)__builtin_return_address(0);
    grow();
    __asm__ volatile("" : : : "memory");
}

static void check_walk(bool without_fp)
{
    hides_fp = without_fp;
    returns[0] = 0;
    is_taken = false;
    assert_true(walk_load());
    sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = take_and_walk, .sa_flags = SA_SIGINFO},
              NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
    outer();
    setitimer(ITIMER_REAL, &(struct itimerval){{0}}, NULL);
    assert_in_range(depth, CALLS + 2, DEPTH - 1);
    assert_memory_equal(walked + 1, returns, sizeof returns);
}

static void a_running_thread_is_unwound_from_its_registers(void **state)
{
    (void)state;
    check_walk(false);
}

static void a_missing_frame_pointer_is_found_on_the_stack(void **state)
{
    (void)state;
    check_walk(true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_running_thread_is_unwound_from_its_registers),
        cmocka_unit_test(a_missing_frame_pointer_is_found_on_the_stack),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
