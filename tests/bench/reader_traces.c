/*
 * Usage: reader-traces FOLDER RECORDS RANKS
 * Writes simulated traces of a time-stepping solver for the reader's benchmark. Host records reach
 * the file at once. GPU records come a buffer at a time, one buffer for each of several streams, so
 * they are late and out of order, as CUPTI's are.
 */
#include "common/settings/units.h"
#include "common/trace/codec.h"
#include "common/trace/file.h"
#include "tests/unit/random.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KERNELS = 40, SITES = 60, DEPTH = 8, STREAMS = 4, BUFFERED = 2048, LIVE_BLOCKS = 256 };
enum { MODULE = 1, PATH = 1, MANAGED_BYTES = 64 << 20, PAGE = 1 << 16 };

#define MANAGED UINT64_C(0x7e0000000000)
#define DEVICE UINT64_C(0x7f0000000000)

struct output {
    FILE *file;
    uint64_t bytes, events, strings, random, now, launches, steps;
    struct record late[STREAMS][BUFFERED];
    size_t waiting[STREAMS];
};

static void put(struct output *out, struct record record)
{
    uint8_t wire[CODEC_MAX_RECORD];
    size_t size = codec_encode(&record, wire);

    out->bytes += size;
    out->events += record_is_event(record.type);
    fwrite_unlocked(wire, 1, size, out->file);
}

static void deliver(struct output *out, size_t stream)
{
    for (size_t i = 0; i < out->waiting[stream]; i++) {
        put(out, out->late[stream][i]);
        out->events--;
    }
    out->waiting[stream] = 0;
}

static void put_late(struct output *out, size_t stream, struct record record)
{
    out->events++;
    out->late[stream][out->waiting[stream]++] = record;
    if (out->waiting[stream] == BUFFERED)
        deliver(out, stream);
}

static uint64_t put_name(struct output *out, const char *stem, uint64_t number)
{
    char text[64];
    int length = snprintf(text, sizeof text, "%s%u", stem, (unsigned)number);

    put(out, (struct record){RECORD_STRING, (uint32_t)length, text, .id = ++out->strings});
    return out->strings;
}

static void define_stack(struct output *out, uint64_t id, uint64_t file)
{
    uint8_t frames[DEPTH * 2 * CODEC_MAX_NUMBER], *end = frames;

    put(out, (struct record){RECORD_SYMBOL, .symbol = {.module = FRAME_MODULE_BASE + MODULE,
                                                       .offset = id,
                                                       .function = put_name(out, "step", id),
                                                       .file = file,
                                                       .line = 10 * id}});
    for (uint64_t i = 0; i < DEPTH; i++)
        end = codec_put_number(codec_put_number(end, FRAME_MODULE_BASE + MODULE), i ? 1 : id);
    put(out, (struct record){RECORD_STACK, (uint32_t)(end - frames), frames, .id = id});
}

static void define(struct output *out)
{
    uint64_t file = put_name(out, "solver.cu", 0);

    put(out, (struct record){RECORD_MODULE,
                             .module = {.id = MODULE, .path = put_name(out, "solver", 0)}});
    put(out,
        (struct record){RECORD_DEVICE, .device = {.name = put_name(out, "Simulated GPU ", 0)}});
    put(out,
        (struct record){RECORD_SCOPE, .scope = {.id = PATH, .name = put_name(out, "phase", 0)}});
    for (uint64_t id = 1; id <= SITES; id++)
        define_stack(out, id, file);
    for (uint64_t id = 1; id <= STREAMS; id++)
        put(out, (struct record){RECORD_QUEUE, .queue = {.id = id, .context = 1, .stream = id}});
    for (uint64_t id = 1; id <= KERNELS; id++)
        put(out, (struct record){RECORD_SHAPE, .shape = {.id = id,
                                                         .name = put_name(out, "kernel", id),
                                                         .grid = {4096, 1, 1},
                                                         .block = {256, 1, 1}}});
    put(out, (struct record){RECORD_ALLOC, .alloc = {.time = ++out->now,
                                                     .duration = 1,
                                                     .address = MANAGED,
                                                     .bytes = MANAGED_BYTES,
                                                     .stack = 1,
                                                     .thread = 1,
                                                     .api = API_MALLOC_MANAGED,
                                                     .memory = MEMORY_MANAGED}});
}

static void launch(struct output *out)
{
    uint64_t stream = random_below(&out->random, STREAMS);
    uint64_t shape = 1 + random_below(&out->random, KERNELS);
    uint64_t lead = 5000 + stream * 9000, duration = 2000 + random_below(&out->random, 9000);

    out->now += 4000;
    out->launches++;
    put_late(out, stream,
             (struct record){RECORD_KERNEL, .kernel = {.time = out->now + lead,
                                                       .duration = duration,
                                                       .shape = shape,
                                                       .queue = 1 + stream,
                                                       .correlation = out->launches,
                                                       .lead = lead,
                                                       .scope = PATH,
                                                       .stack = out->launches % 16 ? 0 : shape}});
}

/* Twenty records: two range ends, twelve kernels, and one each of the other common kinds. */
static void step(struct output *out)
{
    uint64_t site = 1 + random_below(&out->random, SITES), bytes = site << 12;
    uint64_t block = DEVICE + (out->steps % LIVE_BLOCKS << 20);
    uint64_t page = MANAGED + random_below(&out->random, MANAGED_BYTES / PAGE) * PAGE;

    put(out, (struct record){RECORD_RANGE,
                             .range = {.time = out->now += 500, .scope = PATH, .thread = 1}});
    if (out->steps++ >= LIVE_BLOCKS)
        put(out, (struct record){RECORD_FREE, .free = {.time = out->now += 500,
                                                       .duration = 900,
                                                       .address = block,
                                                       .thread = 1,
                                                       .api = API_FREE,
                                                       .flags = BLOCK_KEPT,
                                                       .stack = site,
                                                       .scope = PATH}});
    put(out, (struct record){RECORD_ALLOC, .alloc = {.time = out->now += 2000,
                                                     .duration = 700,
                                                     .address = block,
                                                     .bytes = bytes,
                                                     .stack = site,
                                                     .thread = 1,
                                                     .api = API_MALLOC,
                                                     .memory = MEMORY_DEVICE,
                                                     .flags = BLOCK_POOLED | BLOCK_HIT,
                                                     .context = 1,
                                                     .scope = PATH}});
    put(out, (struct record){RECORD_CALL, .call = {.time = out->now += 500,
                                                   .duration = 3000,
                                                   .api = API_MEMCPY_ASYNC,
                                                   .stack = site,
                                                   .thread = 1,
                                                   .scope = PATH,
                                                   .bytes = bytes,
                                                   .target = block,
                                                   .source = 0x50000000}});
    put_late(out, 0,
             (struct record){RECORD_COPY, .copy = {.time = out->now + 4000,
                                                   .duration = 3000,
                                                   .bytes = bytes,
                                                   .queue = 1,
                                                   .correlation = out->launches,
                                                   .lead = 4000,
                                                   .direction = COPY_HTOD,
                                                   .host = HOST_PINNED,
                                                   .stack = site,
                                                   .scope = PATH}});
    for (int i = 0; i < 12; i++)
        launch(out);
    put_late(out, 1,
             (struct record){RECORD_UVM, .uvm = {.time = out->now,
                                                 .duration = 5000,
                                                 .kind = out->steps % 2,
                                                 .address = page,
                                                 .value = PAGE,
                                                 .cause = CAUSE_FAULT}});
    put(out, (struct record){RECORD_CALL, .call = {.time = out->now += 500,
                                                   .duration = 40000,
                                                   .api = API_STREAM_SYNC,
                                                   .stack = site,
                                                   .thread = 1,
                                                   .scope = PATH}});
    put(out, (struct record){
                 RECORD_RANGE,
                 .range = {.time = out->now += 41000, .scope = PATH, .thread = 1, .is_end = true}});
}

static void put_header(const struct output *out, uint32_t rank, uint32_t ranks)
{
    struct trace_header header = {
        {.version = TRACE_VERSION,
         .options = TRACE_SIMULATED,
         .pid = 1000 + rank,
         .level = 2,
         .rank = ranks > 1 ? (int32_t)rank : -1,
         .ranks = ranks > 1 ? ranks : 0,
         .ring_size = 1 << 16,
         .started_unix_ns = 1,
         .program = "./solver"},
        {.head = out->bytes,
         .tail = out->bytes,
         .log_offset = TRACE_HEADER_SIZE,
         .alive_ns = out->now,
         .finished = 1,
         .ending = ENDING_EXIT,
         .launches = out->launches,
         .measured = MEASURED_STACKS | MEASURED_UVM | MEASURED_GPU | MEASURED_CALLS},
    };

    memcpy(header.identity.magic, TRACE_MAGIC, sizeof header.identity.magic);
    snprintf(header.identity.host, sizeof header.identity.host, "node%u", rank);
    header.identity.checksum = trace_identity_checksum(&header.identity);
    fseek(out->file, 0, SEEK_SET);
    fwrite(&header, sizeof header, 1, out->file);
}

static bool write_rank(const char *folder, uint64_t records, uint32_t rank, uint32_t ranks)
{
    static struct output out;
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/rank%u" TRACE_SUFFIX, folder, rank);
    memset(&out, 0, sizeof out);
    out.random = rank;
    out.file = fopen(path, "we");
    if (!out.file)
        return false;
    fseek(out.file, TRACE_HEADER_SIZE, SEEK_SET);
    define(&out);
    while (out.events < records)
        step(&out);
    for (size_t stream = 0; stream < STREAMS; stream++)
        deliver(&out, stream);
    put_header(&out, rank, ranks);

    bool is_written = !ferror(out.file);

    return fclose(out.file) == 0 && is_written;
}

int main(int argc, char **argv)
{
    uint64_t records, ranks;

    if (argc != 4 || !units_parse_count(argv[2], &records) || !units_parse_count(argv[3], &ranks)) {
        fputs("usage: reader-traces FOLDER RECORDS RANKS\n", stderr);
        return 2;
    }
    trace_make_folder(argv[1]);
    for (uint32_t rank = 0; rank < ranks; rank++) {
        if (!write_rank(argv[1], records, rank, (uint32_t)ranks)) {
            perror(argv[1]);
            return 1;
        }
    }
    return 0;
}
