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
/* Lists names as "x", "x and y" or "a, b and 7 more". */
qdp_phrase qdp_names_phrase(const qdp_names *names);
