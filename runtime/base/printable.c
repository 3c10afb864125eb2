#include "base/printable.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

enum { PRINTABLE_BYTES = 120, QUOTED_BYTES = 64 };

/* The bytes of the control character that `text` starts with, or 0. Those from U+0080 to U+009F
 * take two. */
static size_t control_bytes(const char *text) {
    const unsigned char *code = (const unsigned char *)text;
    if (code[0] == 0xc2) return code[1] >= 0x80 && code[1] < 0xa0 ? 2 : 0;
    return code[0] < ' ' || code[0] == 0x7f;
}

void qdp_remove_controls(char *message) {
    char *to = message;
    for (const char *from = message; *from;) {
        const size_t control = *from == '\n' || *from == '\t' ? 0 : control_bytes(from);
        *to++ = control ? (char)'?' : *from;
        from += control ? control : 1;
    }
    *to = '\0';
}

void qdp_notice(const char *format, ...) {
    char bytes[4096], text[QDP_TEXT_GROWTH * sizeof bytes];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(bytes, sizeof bytes, format, args);
    va_end(args);
    qdp_converted done = {0};
    (void)qdp_to_utf8(bytes, strlen(bytes), false, text, sizeof text - 1, &done, NULL);
    text[done.written] = '\0';
    qdp_remove_controls(text);
    (void)fprintf(stderr, "qdp: %s\n", text);
}

static qdp_phrase show(const char *bytes, size_t size, size_t most, const char *quote) {
    char text[PRINTABLE_BYTES];
    qdp_converted done = {0}; /* if this fails, the text is shown as "..." */
    (void)qdp_to_utf8(bytes, size, false, text, most, &done, NULL);
    qdp_phrase out;
    char *to = stpcpy(out.text, quote);
    for (size_t i = 0; i < done.written;) {
        const size_t control = control_bytes(text + i);
        *to++ = control ? (char)'?' : text[i];
        i += control ? control : 1;
    }
    stpcpy(stpcpy(to, done.read < size ? "..." : ""), quote);
    return out;
}

qdp_phrase qdp_printable(const char *text, size_t size) {
    return show(text, size, PRINTABLE_BYTES, "");
}

qdp_phrase qdp_quoted(const char *text, size_t size) {
    return show(text, size, QUOTED_BYTES, "\"");
}

qdp_phrase qdp_names_phrase(const qdp_names *names) {
    enum { ROOM_FOR_THE_REST = 32 };
    qdp_phrase out = {""};
    size_t used = 0;
    for (int64_t i = 0; i < names->count; i++) {
        const qdp_phrase name = qdp_printable(names->items[i], strlen(names->items[i]));
        const size_t room = sizeof out.text - used;
        if (strlen(name.text) + ROOM_FOR_THE_REST + sizeof " and " > room) {
            (void)snprintf(out.text + used, room, " and %" PRId64 " more", names->count - i);
            break;
        }
        const char *joint = i == names->count - 1 ? " and " : ", ";
        used += (size_t)snprintf(out.text + used, room, "%s%s", i ? joint : "", name.text);
    }
    return out;
}
