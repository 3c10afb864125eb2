#include "base/printable.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

enum { PRINTABLE_BYTES = 120, QUOTED_BYTES = 64 };

static qdp_phrase show(const char *bytes, size_t size, size_t most, const char *quote) {
    char text[PRINTABLE_BYTES];
    qdp_converted done = {0}; /* if this fails, the text is shown as "..." */
    (void)qdp_to_utf8(bytes, size, false, text, most, &done, NULL);
    qdp_phrase out;
    char *to = stpcpy(out.text, quote);
    for (size_t i = 0; i < done.written; i++) {
        /* The controls from U+0080 to U+009F take two bytes. */
        const bool wide = text[i] == '\xc2' && (unsigned char)text[i + 1] < 0xa0;
        *to++ = wide || (unsigned char)text[i] < ' ' || text[i] == 0x7f ? (char)'?' : text[i];
        i += wide;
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
