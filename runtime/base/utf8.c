#include "base/utf8.h"

#include <stdlib.h>

size_t qdp_utf8_encode(uint32_t code, char *out) {
    static const uint8_t leads[QDP_UTF8_MOST + 1] = {0, 0x00, 0xc0, 0xe0, 0xf0};
    const size_t size = 1U + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    for (size_t i = size - 1; i > 0; i--, code >>= 6) out[i] = (char)(0x80 | (code & 0x3f));
    out[0] = (char)(leads[size] | code);
    return size;
}

bool qdp_utf8_decode(const char **at, const char *end, uint32_t *code) {
    static const uint32_t least[QDP_UTF8_MOST + 1] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)*at;
    const int size = 1 + (bytes[0] >= 0xc0) + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    if ((bytes[0] & 0xc0) == 0x80 || bytes[0] >= 0xf8 || end - *at < size) return false;
    uint32_t value = size == 1 ? bytes[0] : bytes[0] & (0x7fU >> size);
    for (int i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80) return false;
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    if (value < least[size] || value > 0x10ffff || (value >= 0xd800 && value < 0xe000))
        return false;
    *code = value;
    *at += size;
    return true;
}

bool qdp_utf8_is_valid(const char *text, size_t size) {
    uint32_t code;
    for (const char *end = text + size; text < end;)
        if (!qdp_utf8_decode(&text, end, &code)) return false;
    return true;
}

static uint32_t code_of_windows_1252(uint8_t byte) {
    static const uint16_t from_0x80[32] = {
        0x20ac, 0x0081, 0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021, 0x02c6, 0x2030, 0x0160,
        0x2039, 0x0152, 0x008d, 0x017d, 0x008f, 0x0090, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
        0x2013, 0x2014, 0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0x009d, 0x017e, 0x0178};
    return byte >= 0x80 && byte < 0xa0 ? from_0x80[byte - 0x80] : byte;
}

char *qdp_utf8_copy(const char *text, size_t size) {
    const bool valid = qdp_utf8_is_valid(text, size);
    char *const copy = malloc((valid ? size : 3 * size) + 1);
    if (!copy) return NULL;
    char *to = copy;
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '\0') continue; /* the padding of fixed-width exports */
        if (valid) *to++ = text[i];
        else to += qdp_utf8_encode(code_of_windows_1252((uint8_t)text[i]), to);
    }
    *to = '\0';
    return copy;
}
