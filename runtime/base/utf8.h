/* UTF-8, and the text of files that are not in it. */
#ifndef QDP_BASE_UTF8_H
#define QDP_BASE_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { QDP_UTF8_MOST = 4 }; /* bytes in a character */

size_t qdp_utf8_encode(uint32_t code, char *out);
/* Takes one character off `*at`. False, with nothing changed, if the bytes are not UTF-8. */
bool qdp_utf8_decode(const char **at, const char *end, uint32_t *code);
bool qdp_utf8_is_valid(const char *text, size_t size);

/* A copy from malloc, or NULL, that is valid UTF-8 and has one zero, at its end. Text that is not
 * UTF-8 is taken for Windows-1252, of which Latin-1's letters are a part. */
char *qdp_utf8_copy(const char *text, size_t size);

#endif
