/* Lists of strings, and text from files made fit for messages and JSON. */
#ifndef QDP_BASE_NAMES_H
#define QDP_BASE_NAMES_H

#include "base/common.h"

QDP_BEGIN_C

/* Empty when zeroed. */
typedef struct {
    char **items;
    int64_t count;
} qdp_names;

qdp_status qdp_names_add(qdp_names *names, const char *text, size_t size, qdp_error *err);
int64_t qdp_names_find(const qdp_names *names, const char *text); /* -1 if it is not there */
void qdp_names_free(qdp_names *names);

typedef struct {
    char text[400];
} qdp_phrase;

/* "x", "x and y", "a, b and 7 more". */
qdp_phrase qdp_names_phrase(const qdp_names *names);
/* The start of the text, with '?' for control characters and for bytes that are not UTF-8. */
qdp_phrase qdp_printable(const char *text, size_t size);
/* Puts '?' in place of the bytes that are not UTF-8. */
void qdp_repair_utf8(char *text);

bool qdp_has_suffix(const char *text, const char *suffix); /* in any case */
const char *qdp_base_name(const char *path);

/* Makes room for item number `count` of an array that only this function has allocated.
 * `array` is the address of the pointer. */
qdp_status qdp_grow(void *array, int64_t count, size_t item_bytes, qdp_error *err);

QDP_END_C
#endif
