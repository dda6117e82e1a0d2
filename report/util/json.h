/* Writes JSON as it goes. A NULL key is for the top level and for array elements. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct json {
    FILE *out;
    int depth;
    int indented_depth; /* containers deeper than this stay on one line */
    bool needs_comma;
};

void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

void json_number(struct json *json, const char *key, uint64_t value);
void json_real(struct json *json, const char *key, double value);
void json_flag(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);

/* null when the text is NULL, or the number is not known. */
void json_text(struct json *json, const char *key, const char *text);
void json_maybe(struct json *json, const char *key, bool is_known, uint64_t value);

/* Writes the key, and leaves the value to the caller. */
void json_key(struct json *json, const char *key);
