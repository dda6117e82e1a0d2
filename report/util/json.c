#include "report/util/json.h"

#include "report/util/escape.h"

#include <inttypes.h>

static void write_text(struct json *json, const char *text)
{
    fputc('"', json->out);
    escape_write(json->out, text, FOR_JSON);
    fputc('"', json->out);
}

void json_key(struct json *json, const char *key)
{
    if (json->needs_comma)
        fputc(',', json->out);
    if (json->depth > 0 && json->depth <= json->indented_depth)
        fprintf(json->out, "\n%*s", 2 * json->depth, "");
    else if (json->needs_comma)
        fputc(' ', json->out);
    if (key) {
        write_text(json, key);
        fputs(": ", json->out);
    }
    json->needs_comma = true;
}

void json_open(struct json *json, const char *key, char bracket)
{
    json_key(json, key);
    fputc(bracket, json->out);
    json->depth++;
    json->needs_comma = false;
}

void json_close(struct json *json, char bracket)
{
    if (json->depth-- <= json->indented_depth && json->needs_comma)
        fprintf(json->out, "\n%*s", 2 * json->depth, "");
    fputc(bracket, json->out);
    if (json->depth == 0)
        fputc('\n', json->out);
    json->needs_comma = true;
}

void json_number(struct json *json, const char *key, uint64_t value)
{
    json_key(json, key);
    fprintf(json->out, "%" PRIu64, value);
}

void json_real(struct json *json, const char *key, double value)
{
    json_key(json, key);
    fprintf(json->out, "%.6g", value);
}

void json_flag(struct json *json, const char *key, bool value)
{
    json_key(json, key);
    fputs(value ? "true" : "false", json->out);
}

void json_null(struct json *json, const char *key)
{
    json_key(json, key);
    fputs("null", json->out);
}

void json_text(struct json *json, const char *key, const char *text)
{
    if (!text) {
        json_null(json, key);
        return;
    }
    json_key(json, key);
    write_text(json, text);
}

void json_maybe(struct json *json, const char *key, bool is_known, uint64_t value)
{
    if (is_known)
        json_number(json, key, value);
    else
        json_null(json, key);
}
