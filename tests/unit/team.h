/* Runs one function in several threads. cmocka's assertions belong to the main thread. */
#pragma once

#include "tests/unit/support.h"

#include <pthread.h>

enum { TEAM = 4 };

/* Each thread gets its index as the argument, and returns how many things it found wrong. */
static inline void team_run(void *(*run)(void *), size_t count)
{
    pthread_t threads[TEAM];

    for (uintptr_t i = 0; i < count; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run, (void *)i), 0);

    uintptr_t wrong = 0;

    for (size_t i = 0; i < count; i++) {
        void *result;

        pthread_join(threads[i], &result);
        wrong += (uintptr_t)result;
    }
    assert_int_equal(wrong, 0);
}
