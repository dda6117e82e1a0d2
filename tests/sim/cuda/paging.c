/* Where each piece of managed memory is. The host may touch only the pieces that are with it. */
#include "tests/sim/cuda/driver.h"

#include "common/arch/snapshot.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

enum { PAGE = 4096, PIECE = 256 << 10, FAULT_NS = 10 * US, BYTES_PER_NS = 4 };

static struct sigaction earlier;

static void report(struct paging paging)
{
    const struct observer *observer = simulated_driver.observer;

    paging.end = simulated_now();
    if (observer)
        observer->paged(&paging);
}

static uint64_t piece_address(const struct block *block, size_t piece)
{
    return block->address + piece * PIECE;
}

static uint64_t piece_size(const struct block *block, size_t piece)
{
    uint64_t rest = (block->bytes + PAGE - 1) / PAGE * PAGE - piece * PIECE;

    return rest < PIECE ? rest : PIECE;
}

static void protect(const struct block *block, size_t piece, bool is_open)
{
    mprotect((void *)piece_address(block, piece), piece_size(block, piece),
             is_open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

/* A piece that nobody has touched is made where it is first wanted, so nothing moves. */
static void move(struct block *block, size_t piece, int place, bool is_prefetch)
{
    struct paging paging = {is_prefetch ? PAGING_PREFETCH : PAGING_MOVE,
                            .start = simulated_now(),
                            .address = piece_address(block, piece),
                            .value = piece_size(block, piece),
                            .from = block->places[piece],
                            .to = place};

    block->places[piece] = place;
    if (paging.from == NOWHERE)
        return;
    driver_spend(paging.value / BYTES_PER_NS);
    report(paging);
}

/* A fault comes from the program's own code, never from inside the lock, so it may take it. */
static void on_fault(int number, siginfo_t *info, void *machine)
{
    uint64_t address = (uintptr_t)info->si_addr;
    int saved = errno;

    pthread_mutex_lock(&driver_lock);

    /* A block's last page reaches past its size, but starts inside it. */
    struct block *block = info->si_code > 0 ? memory_find(address / PAGE * PAGE) : NULL;

    if (block && block->memory == MANAGED) {
        size_t piece = (address - block->address) / PIECE;

        report((struct paging){PAGING_HOST_FAULT, .start = simulated_now(),
                               .address = address / PAGE * PAGE,
                               .value = arch_registers_of_signal(machine).ip, .from = HOST});
        if (block->places[piece] != HOST)
            move(block, piece, HOST, false);
        protect(block, piece, true);
    } else {
        /* A real fault happens again on return; a signal that was sent does not. */
        sigaction(number, &earlier, NULL);
        if (info->si_code <= 0)
            raise(number);
    }
    pthread_mutex_unlock(&driver_lock);
    errno = saved;
}

void paging_watch(struct block *block)
{
    static bool has_handler;
    size_t pieces = (block->bytes + PIECE - 1) / PIECE;

    if (!has_handler)
        sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO},
                  &earlier);
    has_handler = true;
    block->places = driver_new(pieces * sizeof *block->places);
    for (size_t piece = 0; piece < pieces; piece++)
        block->places[piece] = NOWHERE;
    mprotect((void *)block->address, block->bytes, PROT_NONE);
}

static struct block *pieces_of(uint64_t address, uint64_t bytes, size_t *first, size_t *end)
{
    struct block *block = bytes ? memory_find(address) : NULL;

    *first = *end = 0;
    if (block && block->memory == MANAGED) {
        *first = (address - block->address) / PIECE;
        *end = (address + bytes - 1 - block->address) / PIECE + 1;
    }
    return block;
}

void paging_begin(uint64_t address, uint64_t bytes, int place, bool is_prefetch)
{
    size_t piece, end;

    for (struct block *block = pieces_of(address, bytes, &piece, &end); piece < end; piece++) {
        uint64_t start = simulated_now();

        protect(block, piece, true);
        if (block->places[piece] == place)
            continue;
        driver_spend(is_prefetch ? 0 : FAULT_NS);
        move(block, piece, place, is_prefetch);
        if (!is_prefetch)
            report((struct paging){PAGING_GPU_FAULT, .start = start,
                                   .address = piece_address(block, piece), .value = 1,
                                   .from = place});
    }
}

void paging_end(uint64_t address, uint64_t bytes)
{
    size_t piece, end;

    for (struct block *block = pieces_of(address, bytes, &piece, &end); piece < end; piece++)
        protect(block, piece, block->places[piece] == HOST);
}
