/*
 * NVTX's payload extension. A range may begin in the core and end here, as NCCL's start-up does,
 * so a tool that ignores the extension never sees that range close. Payloads are not read.
 */
#include "collector/annotations/nvtx.h"
#include "collector/recording/recorder.h"

#include <stddef.h>

/* As nvtxExtTypes.h and nvToolsExtPayload.h have them. CUDA 12's headers lack those. */
enum { PAYLOAD_MODULE = 2, PAYLOAD_ABI = 1 };
enum { SLOT_MARK = 2, SLOT_PUSH, SLOT_POP, SLOT_START, SLOT_END };

struct nvtx_extension {
    uint16_t nvtx_version, size, module;
    uint16_t compatibility; /* the ABI's version in the high byte, and its additions in the low */
    size_t segment_count;
    struct nvtx_segment {
        size_t id, slot_count;
        intptr_t *slots;
    } * segments;
};

EXPORT int InitializeInjectionNvtxExtension(const struct nvtx_extension *extension);

static void mark(const char *domain, const void *payloads, size_t count)
{
    (void)payloads, (void)count;
    nvtx_mark(domain, NULL);
}

static int push(const char *domain, const void *payloads, size_t count)
{
    (void)payloads, (void)count;
    return nvtx_push(domain, NULL);
}

static int pop(const char *domain, const void *payloads, size_t count)
{
    (void)payloads, (void)count;
    return nvtx_pop(domain);
}

static uint64_t start(const char *domain, const void *payloads, size_t count)
{
    (void)payloads, (void)count;
    return nvtx_start(domain, NULL);
}

static void end(const char *domain, uint64_t token, const void *payloads, size_t count)
{
    (void)payloads, (void)count;
    nvtx_end(domain, token);
}

int InitializeInjectionNvtxExtension(const struct nvtx_extension *extension)
{
    if (!nvtx_is_wanted())
        return 0;
    if (extension->module == PAYLOAD_MODULE && extension->compatibility >> 8 == PAYLOAD_ABI &&
        extension->segment_count && extension->segments->slot_count > SLOT_END) {
        intptr_t *slots = extension->segments->slots;

        slots[SLOT_MARK] = (intptr_t)mark;
        slots[SLOT_PUSH] = (intptr_t)push;
        slots[SLOT_POP] = (intptr_t)pop;
        slots[SLOT_START] = (intptr_t)start;
        slots[SLOT_END] = (intptr_t)end;
    }
    return 1;
}
