/* Usage: sass-listing ARCHITECTURE < CODE. Prints each instruction as a line of JSON. */
#include "report/code/sass.h"

#include <stdio.h>
#include <stdlib.h>

static const char *const kinds[SASS_CLASSES] = {
    "unknown", "load",    "store",   "atomic", "reduction", "copy",       "texture",
    "fp64",    "fp32",    "fp16",    "widen",  "narrow",    "conversion", "integer",
    "move",    "uniform", "special", "tensor", "shuffle",   "barrier",    "fence",
    "branch",  "call",    "return",  "exit",   "control"};
static const char *const spaces[] = {"", "global", "local", "shared", "constant", "generic"};

static void print_registers(const char *key, const struct sass_registers *runs, size_t count)
{
    const char *comma = "";

    printf("\"%s\": [", key);
    for (size_t i = 0; i < count; i++) {
        if (runs[i].count) {
            printf("%s[%d, %d]", comma, runs[i].first, runs[i].count);
            comma = ", ";
        }
    }
    printf("], ");
}

int main(int argc, char **argv)
{
    static uint8_t code[1 << 18][SASS_SIZE];
    uint64_t architecture = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
    uint32_t count = (uint32_t)fread(code, SASS_SIZE, sizeof code / SASS_SIZE, stdin);

    if (!sass_knows(architecture))
        return 1;
    for (uint32_t i = 0; i < count; i++) {
        struct sass_instruction in = sass_decode(architecture, code[0], i, count);

        printf("{\"name\": \"%s\", \"kind\": \"%s\", \"space\": \"%s\", \"bytes\": %d, ",
               in.name ? in.name : "", kinds[in.kind], spaces[in.space], in.bytes);
        printf("\"is_volatile\": %d, \"minds_time\": %d, ", in.is_volatile, in.minds_time);
        print_registers("writes", &in.writes, 1);
        print_registers("reads", in.reads, 3);
        print_registers("writes_uniform", &in.writes_uniform, 1);
        printf("\"guard\": \"%s%d\", \"is_conditional\": %d, \"writes_predicates\": %d, "
               "\"sets_on_write\": %d, \"sets_on_read\": %d, \"waits_for\": %d, \"target\": %ld}\n",
               in.is_negated ? "!" : "", in.predicate, in.is_conditional, in.writes_predicates,
               in.sets_on_write, in.sets_on_read, in.waits_for,
               in.has_target ? (long)in.target * SASS_SIZE : -1);
    }
    return 0;
}
