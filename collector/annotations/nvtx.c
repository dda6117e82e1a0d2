/* The entry point that NVTX calls in the library named by NVTX_INJECTION64_PATH. */
#include "collector/annotations/nvtx.h"

#include "collector/annotations/labels.h"
#include "collector/annotations/ranges.h"
#include "collector/annotations/started_ranges.h"
#include "collector/recording/recorder.h"
#include "common/util/utf8.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NAME = 256 };

EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);

/* A domain's handle is its name. Asking twice for one name gives one handle. */
struct nvtx_domain {
    struct nvtx_domain *next;
    char name[];
};

static struct nvtx_domain *_Atomic domains;

static const char *to_utf8(const wchar_t *wide, char out[MAX_NAME])
{
    size_t length = 0;

    for (; wide && *wide && length + UTF8_MAX_SIZE < MAX_NAME; wide++)
        length += utf8_put(out + length, (uint32_t)*wide);
    out[length] = '\0';
    return out;
}

static const char *or_unnamed(const char *name)
{
    return name && *name ? name : "(unnamed)";
}

static const char *message_of(const nvtxEventAttributes_t *event, char buffer[MAX_NAME])
{
    switch (event ? event->messageType : NVTX_MESSAGE_UNKNOWN) {
    case NVTX_MESSAGE_TYPE_ASCII:
        return event->message.ascii;
    case NVTX_MESSAGE_TYPE_UNICODE:
        return to_utf8(event->message.unicode, buffer);
    case NVTX_MESSAGE_TYPE_REGISTERED:
        return (const char *)event->message.registered;
    default:
        return NULL;
    }
}

int nvtx_push(const char *domain, const char *name)
{
    int saved = errno;

    ranges_push(domain, or_unnamed(name));
    errno = saved;
    return NVTX_NO_PUSH_POP_TRACKING;
}

int nvtx_pop(const char *domain)
{
    int saved = errno;

    ranges_pop(domain);
    errno = saved;
    return NVTX_NO_PUSH_POP_TRACKING;
}

uint64_t nvtx_start(const char *domain, const char *name)
{
    int saved = errno;
    uint64_t token = started_ranges_start(domain, or_unnamed(name));

    errno = saved;
    return token;
}

static void end(nvtxRangeId_t token)
{
    int saved = errno;

    started_ranges_end(token);
    errno = saved;
}

static int push_event_in(const char *domain, const nvtxEventAttributes_t *event)
{
    char buffer[MAX_NAME];

    return nvtx_push(domain, message_of(event, buffer));
}

static nvtxRangeId_t start_event_in(const char *domain, const nvtxEventAttributes_t *event)
{
    char buffer[MAX_NAME];

    return nvtx_start(domain, message_of(event, buffer));
}

static int push_ascii(const char *name)
{
    return nvtx_push(NULL, name);
}

static int push_wide(const wchar_t *name)
{
    char buffer[MAX_NAME];

    return nvtx_push(NULL, to_utf8(name, buffer));
}

static int push_event(const nvtxEventAttributes_t *event)
{
    return push_event_in(NULL, event);
}

static int pop(void)
{
    return nvtx_pop(NULL);
}

static nvtxRangeId_t start_ascii(const char *name)
{
    return nvtx_start(NULL, name);
}

static nvtxRangeId_t start_wide(const wchar_t *name)
{
    char buffer[MAX_NAME];

    return nvtx_start(NULL, to_utf8(name, buffer));
}

static nvtxRangeId_t start_event(const nvtxEventAttributes_t *event)
{
    return start_event_in(NULL, event);
}

void nvtx_end(const char *domain, uint64_t token)
{
    (void)domain;
    end(token);
}

void nvtx_mark(const char *domain, const char *name)
{
    int saved = errno;

    labels_mark(domain, or_unnamed(name), ranges_current_scope());
    errno = saved;
}

static void mark_event_in(const char *domain, const nvtxEventAttributes_t *event)
{
    char buffer[MAX_NAME];

    nvtx_mark(domain, message_of(event, buffer));
}

static void mark_event(const nvtxEventAttributes_t *event)
{
    mark_event_in(NULL, event);
}

static void mark_ascii(const char *name)
{
    nvtx_mark(NULL, name);
}

static void mark_wide(const wchar_t *name)
{
    char buffer[MAX_NAME];

    nvtx_mark(NULL, to_utf8(name, buffer));
}

static void name_thread(uint32_t thread, const char *name)
{
    int saved = errno;

    labels_name_thread(thread, or_unnamed(name));
    errno = saved;
}

static void name_thread_wide(uint32_t thread, const wchar_t *name)
{
    char buffer[MAX_NAME];

    name_thread(thread, to_utf8(name, buffer));
}

static const char *register_ascii(const char *domain, const char *text)
{
    (void)domain;
    return strdup(or_unnamed(text));
}

static const char *register_wide(const char *domain, const wchar_t *text)
{
    char buffer[MAX_NAME];

    return register_ascii(domain, to_utf8(text, buffer));
}

static const char *create_domain(const char *name)
{
    name = or_unnamed(name);
    for (struct nvtx_domain *domain = domains; domain; domain = domain->next)
        if (strcmp(domain->name, name) == 0)
            return domain->name;

    size_t size = strlen(name) + 1;
    struct nvtx_domain *domain = malloc(sizeof *domain + size);

    if (!domain)
        return NULL;
    memcpy(domain->name, name, size);
    domain->next = domains;
    while (!atomic_compare_exchange_weak(&domains, &domain->next, domain))
        continue;
    return domain->name;
}

static const char *create_wide_domain(const wchar_t *name)
{
    char buffer[MAX_NAME];

    return create_domain(to_utf8(name, buffer));
}

#define CORE(id, function) NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_##id, (void (*)(void))(function)
#define CORE2(id, function) NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_##id, (void (*)(void))(function)

static const struct {
    NvtxCallbackModule module;
    unsigned id;
    void (*function)(void);
} handlers[] = {
    {CORE(RangePushA, push_ascii)},
    {CORE(RangePushW, push_wide)},
    {CORE(RangePushEx, push_event)},
    {CORE(RangePop, pop)},
    {CORE(RangeStartA, start_ascii)},
    {CORE(RangeStartW, start_wide)},
    {CORE(RangeStartEx, start_event)},
    {CORE(RangeEnd, end)},
    {CORE(MarkA, mark_ascii)},
    {CORE(MarkW, mark_wide)},
    {CORE(MarkEx, mark_event)},
    {CORE(NameOsThreadA, name_thread)},
    {CORE(NameOsThreadW, name_thread_wide)},
    {CORE2(DomainMarkEx, mark_event_in)},
    {CORE2(DomainRangePushEx, push_event_in)},
    {CORE2(DomainRangePop, nvtx_pop)},
    {CORE2(DomainRangeStartEx, start_event_in)},
    {CORE2(DomainRangeEnd, nvtx_end)},
    {CORE2(DomainRegisterStringA, register_ascii)},
    {CORE2(DomainRegisterStringW, register_wide)},
    {CORE2(DomainCreateA, create_domain)},
    {CORE2(DomainCreateW, create_wide_domain)},
};

bool nvtx_is_wanted(void)
{
    recorder_prepare();
    return process.settings.level >= 2 || process.settings.range;
}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);

    if (!nvtx_is_wanted() || !callbacks)
        return 0;
    for (size_t i = 0; i < sizeof handlers / sizeof *handlers; i++) {
        NvtxFunctionTable table;
        unsigned size;

        if (callbacks->GetModuleFunctionTable(handlers[i].module, &table, &size) &&
            handlers[i].id <= size && table[handlers[i].id])
            *table[handlers[i].id] = (NvtxFunctionPointer)handlers[i].function;
    }
    return 1;
}
