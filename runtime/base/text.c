#include "base/text.h"

#include <errno.h>
#include <jansson.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/errors.h"

/* Jansson decides, since any text may end up in JSON and glibc's iconv lets through code points
 * past U+10FFFF. ASCII is settled first because a table asks this of every label. */
bool qdp_is_utf8(const char *bytes, size_t size) {
    size_t ascii = 0;
    while (ascii < size && (unsigned char)bytes[ascii] < 0x80) ascii++;
    if (ascii == size) return true;
    json_t *text = json_stringn(bytes, size);
    const bool valid = text != NULL;
    json_decref(text);
    return valid;
}

const char *qdp_default_charset(const char *bytes, size_t size, bool starts_file) {
    if (starts_file && size >= 2) {
        if (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0) return "UTF-16";
        size_t zeros[2] = {0, 0}; /* in UTF-16, half of each digit and delimiter is zero */
        for (size_t i = 0; i < size; i++) zeros[i % 2] += bytes[i] == 0;
        if (zeros[1] > size / 4 && zeros[0] <= size / 32) return "UTF-16LE";
        if (zeros[0] > size / 4 && zeros[1] <= size / 32) return "UTF-16BE";
    }
    if (qdp_is_utf8(bytes, size)) return "UTF-8";
    for (const char *undefined = "\x81\x8d\x8f\x90\x9d"; *undefined; undefined++)
        if (memchr(bytes, *undefined, size)) return "ISO-8859-1"; /* Windows-1252 lacks these */
    return "WINDOWS-1252";
}

qdp_status qdp_converter_open(qdp_converter *converter, const char *from, const char *to,
                              qdp_error *err) {
    errno = EINVAL; /* to iconv, an empty name would mean the locale's character set */
    iconv_t opened = *from ? iconv_open(to, from) : NULL;
    if (opened && (intptr_t)opened != -1) {
        converter->iconv = opened;
        return QDP_OK;
    }
    if (errno != EINVAL) return qdp_fail_system(err, errno, "cannot convert text from %s", from);
    return qdp_fail(
        err, QDP_EINVAL,
        "this system's iconv cannot convert \"%s\" to %s: `iconv -l` lists the names that it knows",
        from, to);
}

qdp_converted qdp_convert(const qdp_converter *converter, const void *in, size_t size, void *out,
                          size_t room) {
    char *from = (char *)in, *to = out;
    size_t unread = size, left = room;
    const bool stopped = iconv(converter->iconv, &from, &unread, &to, &left) == (size_t)-1;
    return (qdp_converted){size - unread, room - left, stopped ? errno : 0};
}

void qdp_converter_close(qdp_converter *converter) {
    if (converter->iconv) iconv_close(converter->iconv);
    converter->iconv = NULL;
}

qdp_status qdp_to_utf8(const char *bytes, size_t size, bool starts_file, char *out, size_t room,
                       qdp_converted *done, qdp_error *err) {
    /* A table may need Windows-1252 for every label, and opening a converter costs far more than
     * using it. That one has no state, so it is kept for the next call. */
    static _Atomic(iconv_t) spare;
    const char *charset = qdp_default_charset(bytes, size, starts_file);
    const bool reused = strcmp(charset, "WINDOWS-1252") == 0;
    qdp_converter converter = {reused ? atomic_exchange(&spare, NULL) : NULL};
    if (!converter.iconv) QDP_TRY(qdp_converter_open(&converter, charset, "UTF-8", err));
    *done = qdp_convert(&converter, bytes, size, out, room);
    if (reused) converter.iconv = atomic_exchange(&spare, converter.iconv);
    qdp_converter_close(&converter);
    return QDP_OK;
}

qdp_status qdp_utf8_copy(const char *bytes, char **out, qdp_error *err) {
    const size_t size = strlen(bytes) + 1;
    const bool is_utf8 = qdp_is_utf8(bytes, size);
    char *text = is_utf8 ? strdup(bytes) : malloc(QDP_TEXT_GROWTH * size);
    if (!text) return qdp_no_host_memory(err);
    qdp_converted done;
    const qdp_status status =
        is_utf8 ? QDP_OK
                : qdp_to_utf8(bytes, size, false, text, QDP_TEXT_GROWTH * size, &done, err);
    if (status == QDP_OK) *out = text;
    else free(text);
    return status;
}

json_t *qdp_json_text(const char *bytes) {
    if (!bytes) return json_null();
    char *text = NULL;
    json_t *value = qdp_utf8_copy(bytes, &text, NULL) == QDP_OK ? json_string(text) : NULL;
    free(text);
    return value;
}
