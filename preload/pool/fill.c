#include "preload/pool/fill.h"

#include "collector/cupti/origins.h"
#include "collector/recording/recorder.h"
#include "preload/driver/driver.h"
#include "preload/driver/gate.h"

#include <string.h>

/* All ones: NaN as any float, -1 as any signed integer, and no valid pointer. */
enum { POISON = 0xff };

void fill_block(const struct pool_block *block, bool is_reused)
{
    enum pool_fill fill = process.settings.pool_fill;
    unsigned char value = fill == FILL_POISON ? POISON : 0;
    CUstream stream;

    /* Touching a fresh managed block would decide where its pages live. */
    if (fill == FILL_NONE || (block->key.memory == MEMORY_MANAGED && !is_reused))
        return;
    if (block->key.memory == MEMORY_PINNED) {
        memset((void *)block->address, value, block->bytes);
        return;
    }
    if (!gate_enter_wait())
        return;
    /* A stream of its own, since an allocation must not wait for the program's kernels. */
    if (driver.stream_create(&stream, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS) {
        origins_hide_begin();
        driver.fill(block->address, value, block->bytes, stream);
        origins_hide_end();
        driver.stream_wait(stream);
        driver.stream_destroy(stream);
    }
    gate_leave_wait();
}
