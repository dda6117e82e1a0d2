/* Encoding text as UTF-8, whatever the program's locale is. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { UTF8_MAX_SIZE = 4 };

/* Writes one character and returns its size. */
static inline size_t utf8_put(char *out, uint32_t c)
{
    static const uint8_t lead[] = {0, 0, 0xc0, 0xe0, 0xf0};

    /* Python keeps a file name's undecodable bytes as lone surrogates. */
    if (c < 0x80 || (c >= 0xdc80 && c <= 0xdcff)) {
        *out = (char)c;
        return 1;
    }
    if (c > 0x10ffff || (c >= 0xd800 && c <= 0xdfff))
        c = 0xfffd;

    size_t size = c < 0x800 ? 2 : c < 0x10000 ? 3 : 4;

    for (size_t i = size - 1; i > 0; i--, c >>= 6)
        out[i] = (char)(0x80 | (c & 0x3f));
    out[0] = (char)(lead[size] | c);
    return size;
}
