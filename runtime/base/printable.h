/* Text from a user's file, made safe to show in a message. The result is UTF-8, has '?' in place of
 * each control character, and ends in "..." where it was cut short. */
#pragma once

#include "base/name_list.h"

typedef struct {
    char text[400];
} qdp_phrase;

/* Up to 120 bytes of the text. */
qdp_phrase qdp_printable(const char *text, size_t size);
/* Up to 64 bytes of the text, in double quotes. */
qdp_phrase qdp_quoted(const char *text, size_t size);

/* Puts '?' in place of each control character of a message, but for line feeds and tabs. */
void qdp_remove_controls(char *message);
/* Prints "qdp: " and a line on standard error, as UTF-8 with no control characters. */
void qdp_notice(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Lists names as "x", "x and y" or "a, b and 7 more". */
qdp_phrase qdp_names_phrase(const qdp_names *names);
