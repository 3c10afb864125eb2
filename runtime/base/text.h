/* Turns bytes into text. All of qdp's text is UTF-8, and iconv does every conversion. */
#pragma once

#include <iconv.h>

#include "base/common.h"

bool qdp_is_utf8(const char *bytes, size_t size);
/* The character set of bytes for which the user named none, as docs/tables.md promises it. Only the
 * start of a file can be taken for UTF-16. */
const char *qdp_default_charset(const char *bytes, size_t size, bool starts_file);

/* A zeroed converter is closed. */
typedef struct {
    iconv_t iconv;
} qdp_converter;

/* How far a conversion came. It always stops between two characters. */
typedef struct {
    size_t read, written;
    int stop; /* 0 if all was read, or else iconv's errno: E2BIG, EINVAL or EILSEQ */
} qdp_converted;

qdp_status qdp_converter_open(qdp_converter *converter, const char *from, const char *to,
                              qdp_error *err);
/* Converts as much as fits into `room` bytes. A NULL `in` ends the input, which writes any
 * character that was held back in case an accent followed. */
qdp_converted qdp_convert(const qdp_converter *converter, const void *in, size_t size, void *out,
                          size_t room);
void qdp_converter_close(qdp_converter *converter);

/* In a default character set, one byte becomes at most this many bytes of UTF-8. */
enum { QDP_TEXT_GROWTH = 3 };

/* The next three read their bytes in the default character set. */

qdp_status qdp_to_utf8(const char *bytes, size_t size, bool starts_file, char *out, size_t room,
                       qdp_converted *done, qdp_error *err);
/* The caller frees `*out`. */
qdp_status qdp_utf8_copy(const char *bytes, char **out, qdp_error *err);
/* Returns a new JSON string, JSON's null for NULL, or NULL on failure. */
struct json_t *qdp_json_text(const char *bytes);
