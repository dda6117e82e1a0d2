#include "collector/code/function_code.h"

#include "collector/code/line_table.h"
#include "collector/recording/hash.h"
#include "collector/recording/intern.h"
#include "collector/recording/note.h"
#include "collector/recording/recorder.h"
#include "common/trace/codec.h"

#include <stdlib.h>

enum { MOST_CALLEES = 64, MOST_CALLS = 1024 };

/* Every digest holds all the code, so it may take only this part of a bounded trace. */
enum { PART_OF_TRACE = 16 };

/* The work of storing one function and those that it reaches. */
struct code_store {
    const struct cubin *cubin;
    struct cubin_view view;
    enum code_portion portion;
    const struct cubin_function *wanted[1 + MOST_CALLEES];
    size_t count;
    uint8_t calls[MOST_CALLS * 2 * CODEC_MAX_NUMBER];
};

static uint64_t room_in_trace(void)
{
    const uint64_t bounds[] = {process.settings.keep, process.settings.max_size};
    uint64_t room = TRACE_MAX_CODE;

    for (size_t i = 0; i < sizeof bounds / sizeof *bounds; i++)
        if (bounds[i] && bounds[i] / PART_OF_TRACE < room)
            room = bounds[i] / PART_OF_TRACE;
    return room;
}

static bool claim_room(size_t size, enum code_portion portion)
{
    static atomic_size_t taken;
    static atomic_flag has_noted = ATOMIC_FLAG_INIT;

    for (size_t before = taken;
         size <= TRACE_MAX_SECTION && before + size <= room_in_trace() / portion;)
        if (atomic_compare_exchange_weak(&taken, &before, before + size))
            return true;
    if (!atomic_flag_test_and_set(&has_noted))
        note_write(NOTE_OTHER,
                   "some kernels lack their code or their lines, because this trace holds at most "
                   "%d MiB of either for one kernel and %u KiB in all",
                   TRACE_MAX_SECTION >> 20, (unsigned)(room_in_trace() >> 10));
    return false;
}

static uint64_t key_of(const struct cubin *cubin, const struct cubin_function *function,
                       enum record_type type, uint64_t detail)
{
    const uint64_t parts[] = {cubin->hash, function->symbol, detail};

    return hash_bytes(parts, sizeof parts, type);
}

/* `part` has all but its bytes and `previous`, which is the second field of either type. */
static uint32_t write_parts(uint64_t key, struct record part, struct byte_run bytes,
                            enum code_portion portion)
{
    uint32_t id = intern_find(key);

    if (id || !bytes.at || !claim_room(bytes.size, portion))
        return id;
    for (size_t at = 0;; at += TRACE_MAX_DATA) {
        bool is_last = bytes.size - at <= TRACE_MAX_DATA;

        part.data = bytes.at + at;
        part.size = is_last ? (uint32_t)(bytes.size - at) : TRACE_MAX_DATA;
        if (is_last)
            return intern_add(key, &part);
        part.bytes.previous = recorder_define(&part);
        if (!part.bytes.previous)
            return 0;
    }
}

static uint32_t write_bytes(const struct code_store *store, const struct cubin_function *function,
                            struct byte_run bytes)
{
    uint64_t place = bytes.at ? (uint64_t)(bytes.at - store->view.whole.at) : 0;

    return write_parts(key_of(store->cubin, function, RECORD_BYTES, place),
                       (struct record){RECORD_BYTES}, bytes, store->portion);
}

static uint32_t write_lines(const struct code_store *store, const struct cubin_function *function)
{
    struct kernel_line_table table = line_table_cut(&store->view, function->symbol);
    uint32_t id =
        write_parts(key_of(store->cubin, function, RECORD_LINE_TABLE, 0),
                    (struct record){RECORD_LINE_TABLE, .line_table.code_size = table.code_size},
                    (struct byte_run){table.bytes, table.size}, store->portion);

    free(table.bytes);
    return id;
}

/* With -G, a section lists each function with the registers of its variables. */
static bool is_debug(const struct cubin_view *view, const char *name)
{
    struct byte_run list = cubin_section_named(view, ".nv_debug_info_reg_sass", "");

    return list.at && memmem(list.at, list.size, name, strlen(name) + 1);
}

static void want(struct code_store *store, const struct cubin_function *function)
{
    for (size_t i = 0; i < store->count; i++)
        if (store->wanted[i] == function)
            return;
    if (store->count <= MOST_CALLEES)
        store->wanted[store->count++] = function;
}

/* The linker leaves the address of a separately compiled function for the driver to fill in. */
static uint32_t list_calls(struct code_store *store, const struct cubin_function *caller,
                           struct byte_run text)
{
    const struct cubin_view *view = &store->view;
    uint8_t *out = store->calls;
    size_t count = 0;
    Elf64_Shdr section;
    Elf64_Rela relocation;
    Elf64_Sym symbol;

    for (uint64_t i = 0; text.at && cubin_read_section(view, i, &section); i++) {
        if (cubin_relocated_by(view, &section).at != text.at)
            continue;
        for (size_t j = 0;
             count < MOST_CALLS && cubin_read_relocation(view, &section, j, &relocation); j++) {
            if (!cubin_read_symbol(view, ELF64_R_SYM(relocation.r_info), &symbol) ||
                ELF64_ST_TYPE(symbol.st_info) != STT_FUNC)
                continue;

            const char *name = cubin_string_at(view->symbol_names, symbol.st_name);
            const struct cubin_function *callee =
                cubins_find_in(store->cubin, cubin_name_hash(name));

            if (!callee || callee == caller)
                continue;
            want(store, callee);
            out = codec_put_number(codec_put_number(out, relocation.r_offset), intern_string(name));
            count++;
        }
    }
    return (uint32_t)(out - store->calls);
}

/* What found no room in its portion may be asked for again with a larger one. */
static uint32_t find_stored(const struct cubin *cubin, const struct cubin_function *function,
                            enum code_portion portion)
{
    uint32_t id = intern_find(key_of(cubin, function, RECORD_CODE, PORTION_ALL));

    return id ? id : intern_find(key_of(cubin, function, RECORD_CODE, portion));
}

static void write_function(struct code_store *store, const struct cubin_function *function)
{
    const struct cubin_view *view = &store->view;
    Elf64_Sym symbol;

    if (find_stored(store->cubin, function, store->portion) ||
        !cubin_read_symbol(view, function->symbol, &symbol))
        return;

    const char *name = cubin_string_at(view->symbol_names, symbol.st_name);
    struct byte_run text = cubin_section_named(view, ".text.", name);
    struct record record = {RECORD_CODE, list_calls(store, function, text), store->calls,
                            .code = {.name = intern_string(name),
                                     .cubin = store->cubin->number,
                                     .architecture = cubin_architecture(view),
                                     .flags = is_debug(view, name) ? CODE_IS_DEBUG : 0,
                                     .registers = function->needs.registers,
                                     .local_bytes = function->needs.local_bytes}};
    struct record_code *code = &record.code;

    code->attributes = write_bytes(store, function, cubin_section_named(view, ".nv.info.", name));
    code->text = write_bytes(store, function, text);
    code->line_table = write_lines(store, function);
    intern_add(
        key_of(store->cubin, function, RECORD_CODE, code->text ? PORTION_ALL : store->portion),
        &record);
}

struct stored_code function_code_store(const struct cubin *cubin,
                                       const struct cubin_function *function,
                                       enum code_portion portion)
{
    struct code_store *store =
        find_stored(cubin, function, portion) ? NULL : calloc(1, sizeof *store);

    if (store) {
        store->cubin = cubin;
        store->view.whole = cubins_borrow(cubin);
        store->portion = portion;
        if (cubin_open(&store->view))
            want(store, function);
        for (size_t i = 0; i < store->count; i++)
            write_function(store, store->wanted[i]);
        cubins_give_back(cubin, store->view.whole);
        free(store);
    }
    return (struct stored_code){find_stored(cubin, function, portion),
                                intern_find(key_of(cubin, function, RECORD_LINE_TABLE, 0))};
}
