/* A call of MPI or NCCL that moves data between ranks, or waits for that. Any thread. */
#pragma once

#include "preload/libraries/communicators.h"
#include "preload/libraries/library_call.h"

/* How the call's size follows from its count. */
enum exchange_size {
    SIZE_OF_ONE,
    SIZE_FOR_EACH, /* the count is for each member */
    SIZE_BY_LIST,  /* it is an array, with a count for each member */
};

/* Arguments are numbered from 1; 0 means that there is none. */
struct exchange_form {
    const char *operation;
    unsigned flags; /* of enum exchange_flag */
    uint8_t communicator, count, type;
    enum exchange_size size;
    uint8_t in_place; /* if this buffer is MPI_IN_PLACE, the count and type mean nothing */
    uint8_t stream;
};

struct exchange {
    const struct exchange_form *form;
    struct communicator *communicator; /* NULL if it is not known */
    uint32_t stack;
    uint64_t sequence; /* of a collective among its communicator's, from 1 */
    uint64_t bytes;
    uint64_t captured_calls; /* for which a graph's kernel stands each time that it runs */
};

/* Counts a collective. Ranks start to record at different times, so every one must be counted. */
static inline void exchange_number(struct exchange *exchange)
{
    if (exchange->communicator && (exchange->form->flags & EXCHANGE_IS_COLLECTIVE))
        exchange->sequence = ++exchange->communicator->collectives;
}

/* Takes the stack, unless nothing is being recorded at `now`. Returns whether it did. */
bool exchange_locate(struct exchange *exchange, uint64_t now);

/* The id of its definition, or 0. */
uint32_t exchange_define(const struct exchange *exchange);

/* Before the library is called, so that a trace shows a call that never returns. Returns that id.
 */
uint32_t exchange_start(const struct exchange *exchange, uint64_t now);

int mpi_exchange(struct library_call *call);
int mpi_free_communicator(struct library_call *call);
int mpi_free_type(struct library_call *call);

int nccl_exchange(struct library_call *call);
int nccl_group_start(struct library_call *call);
int nccl_group_end(struct library_call *call);
int nccl_join(struct library_call *call);
int nccl_join_by_many(struct library_call *call);
int nccl_join_all(struct library_call *call);
int nccl_split(struct library_call *call);
int nccl_shrink(struct library_call *call);
int nccl_destroy(struct library_call *call);
