#include "common/settings/settings.h"

#include "common/settings/units.h"
#include "common/trace/writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALL_POOLS = (1 << MEMORY_KINDS) - 1, MIN_PERIOD_LOG2 = 5, MAX_PERIOD_LOG2 = 31 };

#define A_SWITCH "on or off"
#define A_TIME "a time such as 200ms or 2s"

static bool parse_output(struct settings *settings, const char *text)
{
    settings->output = text;
    return *text;
}

static bool parse_level(struct settings *settings, const char *text)
{
    uint64_t level;

    if (!units_parse_count(text, &level) || level > 3)
        return false;
    settings->level = (unsigned)level;
    return true;
}

static bool parse_deep(struct settings *settings, const char *text)
{
    return units_parse_switch(text, &settings->deep);
}

static bool parse_light(struct settings *settings, const char *text)
{
    return units_parse_switch(text, &settings->light);
}

static bool parse_quiet(struct settings *settings, const char *text)
{
    return units_parse_switch(text, &settings->quiet);
}

static bool parse_no_host(struct settings *settings, const char *text)
{
    return units_parse_switch(text, &settings->skips_host);
}

static bool parse_pool(struct settings *settings, const char *text)
{
    static const char *const words[] = {"device", "managed", "pinned", "all", "none", NULL};
    static const char separators[] = ", +\t\r\n";
    unsigned pooled = 0;
    bool on, any = false;

    if (units_parse_switch(text, &on)) {
        settings->pooled = on ? ALL_POOLS : 0;
        return true;
    }
    while (*(text += strspn(text, separators))) {
        char word[16];
        size_t length = strcspn(text, separators);

        snprintf(word, sizeof word, "%.*s", (int)length, text);

        int kind = units_parse_word(word, words);

        if (kind < 0)
            return false;
        if (kind <= MEMORY_KINDS)
            pooled |= kind == MEMORY_KINDS ? ALL_POOLS : 1U << kind;
        text += length;
        any = true;
    }
    if (any)
        settings->pooled = pooled;
    return any;
}

static bool parse_pool_limit(struct settings *settings, const char *text)
{
    double share = 0;
    uint64_t bytes = 0;

    if (units_parse_percent(text, &share) ? share > 1 : !units_parse_size(text, &bytes))
        return false;
    settings->pool_share = share;
    settings->pool_limit = bytes;
    settings->has_pool_limit = true;
    return true;
}

static bool parse_pool_fill(struct settings *settings, const char *text)
{
    static const char *const words[] = {"none", "zero", "poison", NULL};
    int fill = units_parse_word(text, words);

    if (fill >= 0)
        settings->pool_fill = (enum pool_fill)fill;
    return fill >= 0;
}

static bool parse_size_from(uint64_t least, const char *text, uint64_t *out)
{
    uint64_t bytes;

    if (!units_parse_size(text, &bytes) || bytes < least)
        return false;
    *out = bytes;
    return true;
}

static bool parse_max_size(struct settings *settings, const char *text)
{
    return parse_size_from(TRACE_MIN_SIZE, text, &settings->max_size);
}

static bool parse_keep(struct settings *settings, const char *text)
{
    return parse_size_from(TRACE_MIN_KEEP, text, &settings->keep);
}

static bool parse_graphs(struct settings *settings, const char *text)
{
    static const char *const words[] = {"nodes", "whole", NULL};
    int mode = units_parse_word(text, words);

    if (mode >= 0)
        settings->whole_graphs = mode;
    return mode >= 0;
}

static bool parse_delay(struct settings *settings, const char *text)
{
    return units_parse_time(text, &settings->delay_ns);
}

static bool parse_duration(struct settings *settings, const char *text)
{
    return units_parse_time(text, &settings->duration_ns) && settings->duration_ns > 0;
}

static bool parse_paused(struct settings *settings, const char *text)
{
    return units_parse_switch(text, &settings->paused);
}

static bool parse_range(struct settings *settings, const char *text)
{
    settings->range = text;
    return *text;
}

/* The hardware takes powers of two, so the nearest one is used. */
static bool parse_sample_period(struct settings *settings, const char *text)
{
    uint64_t cycles;
    unsigned power = MIN_PERIOD_LOG2;

    if (!units_parse_size(text, &cycles) || cycles < 1U << MIN_PERIOD_LOG2 ||
        cycles > 1U << MAX_PERIOD_LOG2)
        return false;
    while (cycles > UINT64_C(3) << (power - 1))
        power++;
    settings->sample_period_log2 = power;
    return true;
}

static bool parse_cupti(struct settings *settings, const char *text)
{
    settings->cupti = text;
    return *text;
}

static bool parse_libunwind(struct settings *settings, const char *text)
{
    settings->libunwind = text;
    return *text;
}

static bool parse_nvml(struct settings *settings, const char *text)
{
    settings->nvml = text;
    return *text;
}

/* The next four only matter to the report, which reads their variables itself. */
static bool check_top(struct settings *settings, const char *text)
{
    static const char *const all[] = {"all", NULL};
    uint64_t rows;

    (void)settings;
    return units_parse_count(text, &rows) || units_parse_word(text, all) == 0;
}

static bool check_switch(struct settings *settings, const char *text)
{
    bool on;

    (void)settings;
    return units_parse_switch(text, &on);
}

static bool check_patterns(struct settings *settings, const char *text)
{
    (void)settings;
    return text[strspn(text, " ,:;")];
}

static bool check_readable(struct settings *settings, const char *text)
{
    FILE *file = fopen(text, "re");

    (void)settings;
    return file && fclose(file) == 0;
}

const struct setting setting_table[] = {
    {"output", 'o', "CUPROF_OUTPUT", "DIR", "where traces go (default: a new folder here)",
     "a folder", parse_output},
    {"level", 0, "CUPROF_LEVEL", "N",
     "0 allocations, 1 + unified memory, 2 + kernels (default), 3 + sampling", "0, 1, 2 or 3",
     parse_level},
    {"light", 0, "CUPROF_LIGHT", NULL, "count every launch, time a sample: the least cost",
     A_SWITCH, parse_light},
    {"deep", 0, "CUPROF_DEEP", NULL, "hash copies, follow kernel arguments, stack every launch",
     A_SWITCH, parse_deep},
    {"no-host", 0, "CUPROF_NO_HOST", NULL, "take no samples of host threads", A_SWITCH,
     parse_no_host},
    {"quiet", 'q', "CUPROF_QUIET", NULL, "write the trace, print no report", A_SWITCH, parse_quiet},
    {"pool", 0, "CUPROF_POOL", "LIST", "which of device,managed,pinned to pool; --no-pool for none",
     "none, or a list of device, managed and pinned", parse_pool},
    {"pool-limit", 0, "CUPROF_POOL_LIMIT", "SIZE",
     "most idle bytes to keep (default: 5% of the GPU)", "a size such as 512M, 1.5G or 25%",
     parse_pool_limit},
    {"pool-fill", 0, "CUPROF_POOL_FILL", "HOW",
     "what a reused block holds: zero (default), poison or none", "zero, poison or none",
     parse_pool_fill},
    {"max-size", 0, "CUPROF_MAX_SIZE", "SIZE", "stop recording when a trace is this large",
     "a size of at least 256K, such as 2G", parse_max_size},
    {"keep", 0, "CUPROF_KEEP", "SIZE", "stay this small: keep all totals, and the latest events",
     "a size of at least 1M, such as 64M", parse_keep},
    {"graphs", 0, "CUPROF_GRAPHS", "HOW", "time graphs by their nodes (default), or whole",
     "nodes or whole", parse_graphs},
    {"delay", 0, "CUPROF_DELAY", "TIME", "start recording this long after the program starts",
     A_TIME, parse_delay},
    {"duration", 0, "CUPROF_DURATION", "TIME", "record for this long; the program runs on", A_TIME,
     parse_duration},
    {"paused", 0, "CUPROF_PAUSED", NULL, "record only after cudaProfilerStart or cuprof_start",
     A_SWITCH, parse_paused},
    {"range", 0, "CUPROF_RANGE", "NAME", "record only while this NVTX range is open",
     "the name of an NVTX range", parse_range},
    {"sample-period", 0, "CUPROF_SAMPLE_PERIOD", "CYCLES",
     "GPU cycles between samples at level 3 (default: 65536)",
     "a number of cycles from 32 to 2147483648", parse_sample_period},
    {"top", 0, "CUPROF_TOP", "N", "rows in each table of the report (default: up to 10)",
     "a number, or all", check_top},
    {"stacks", 0, "CUPROF_STACKS", NULL, "show full stacks in the report", A_SWITCH, check_switch},
    {"suppress", 0, "CUPROF_SUPPRESS", "FILE", "silence the findings that this file lists",
     "a readable file", check_readable},
    {"mine", 0, "CUPROF_MINE", "PATTERN", "count this package, folder or library as your own code",
     "a package, a folder or a library", check_patterns, .is_list = true},
    {"cupti", 0, "CUPROF_CUPTI", "FILE", "the CUPTI library to load, if none is loaded yet",
     "a library", parse_cupti, .names_library = true},
    {"libunwind", 0, "CUPROF_LIBUNWIND", "FILE", "the libunwind library to load", "a library",
     parse_libunwind, .names_library = true},
    {"nvml", 0, "CUPROF_NVML", "FILE", "the NVML library to load, or none", "a library, or none",
     parse_nvml, .names_library = true},
    {0},
};

struct settings settings_defaults(void)
{
    return (struct settings){.level = 2,
                             .pooled = ALL_POOLS,
                             .pool_share = 0.05,
                             .pool_fill = FILL_ZERO,
                             .sample_period_log2 = 16};
}

bool settings_read_environment(struct settings *settings, char *problem, size_t size)
{
    problem[0] = '\0';
    for (const struct setting *setting = setting_table; setting->option; setting++) {
        const char *text = getenv(setting->variable);
        size_t used = strlen(problem);

        if (text && *text && !setting->parse(settings, text))
            snprintf(problem + used, size - used, "%s%s=%.80s: expected %s", used ? "; " : "",
                     setting->variable, text, setting->expected);
    }
    return !problem[0];
}
