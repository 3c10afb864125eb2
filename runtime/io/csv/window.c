#include "io/csv/window.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/options.h"

enum { FIRST_BYTES = 1024, CONVERTED_BYTES = 32 << 10 };

qdp_status qdp_csv_window_open(qdp_csv_window *window, qdp_bytes *bytes, const char *charset,
                               qdp_error *err) {
    static const char nothing[] = "";
    window->scanner = (qdp_csv_scanner){nothing, nothing, .line = 1};
    window->bytes = bytes;
    const uint8_t *start;
    size_t size;
    QDP_TRY(qdp_bytes_peek(bytes, FIRST_BYTES, &start, &size, err));
    if (qdp_starts_with(start, size, "PK\3\4") || qdp_starts_with(start, size, "\xd0\xcf\x11\xe0"))
        return qdp_fail(err, QDP_EDATA,
                        "it is a workbook or an archive, not text: leave out `format`");

    window->charset = charset ? charset : qdp_default_charset((const char *)start, size, true);
    /* The other default character sets keep ASCII as it is, so the parser can read their bytes. */
    if (!charset && strncmp(window->charset, "UTF-16", strlen("UTF-16")) != 0) return QDP_OK;
    const qdp_status status = qdp_converter_open(&window->converter, window->charset, "UTF-8", err);
    if (status == QDP_OK || !charset) return status;
    return qdp_with_option(err, qdp_fail_within(err, status, "`charset`"), "charset");
}

/* Converts the file's next bytes into at most `room` bytes of UTF-8. It stops before bytes that it
 * cannot convert and fails only on the next call, when the scanner has reached their line. */
static qdp_status read_converted(qdp_csv_window *window, char *into, size_t room, size_t *got,
                                 qdp_error *err) {
    qdp_bytes *bytes = window->bytes;
    qdp_converted done;
    *got = 0;
    do {
        const uint8_t *next;
        size_t size;
        QDP_TRY(qdp_bytes_peek(bytes, CONVERTED_BYTES, &next, &size, err));
        done = qdp_convert(&window->converter, size ? next : NULL, size, into + *got, room - *got);
        *got += done.written;
        window->scanner.is_last = size == 0 && !done.stop;
        QDP_TRY(qdp_bytes_seek(bytes, bytes->position + (int64_t)done.read, err));
    } while (done.read > 0 && done.stop != E2BIG);
    window->undecodable = *got == 0 && done.stop;
    if (!window->undecodable) return QDP_OK;
    if (done.stop == EINVAL)
        qdp_fail(
            err, QDP_EDATA,
            "its %s text is cut short in the middle of a character, or it needs another `charset`",
            window->charset);
    else
        qdp_fail(err, QDP_EDATA,
                 "byte %" PRId64
                 " of the file is not %s text: give the `charset` that the file was saved in",
                 bytes->position + 1, window->charset);
    return qdp_with_option(err, QDP_EDATA, "charset");
}

/* Passes over a byte order mark, and refuses a file that starts like binary data. */
static qdp_status check_start(qdp_csv_scanner *text, qdp_error *err) {
    const size_t size = (size_t)qdp_least(FIRST_BYTES, text->end - text->at);
    size_t zeros = 0, controls = 0;
    for (const char *at = text->at; at < text->at + size; at++) {
        zeros += *at == 0;
        controls += (unsigned char)*at < ' ' && !strchr("\t\n\r\x1f", *at);
    }
    const bool marked = qdp_starts_with(text->at, size, "\xef\xbb\xbf");
    if (marked) text->at += 3;
    if (marked || (controls <= 1 + size / 32 && zeros <= size / 4)) return QDP_OK;
    return qdp_fail(err, QDP_EDATA,
                    "it is not text, nor any other format that qdp knows; text in a character set "
                    "such as UTF-32 needs `charset`");
}

qdp_status qdp_csv_window_advance(qdp_csv_window *window, size_t size, qdp_error *err) {
    qdp_csv_scanner *scanner = &window->scanner;
    const size_t kept = (size_t)(scanner->end - scanner->at), most = QDP_CSV_MOST_LINE_BYTES;
    if (kept > most)
        return qdp_fail(err, QDP_EDATA,
                        "line %" PRId64 " is over the limit of %zu MiB, or opens a quote that "
                        "never closes",
                        scanner->line, most >> 20);
    QDP_TRY(qdp_check_interrupt(err));
    /* Doubling keeps the scans of a long line linear in its length. */
    const size_t doubling = kept < most - kept ? kept : most - kept;
    if (size < doubling) size = doubling;

    const bool is_first = !window->text;
    if (!is_first) memmove(window->text, scanner->at, kept);
    if (is_first || kept + size >= window->capacity) {
        const size_t capacity = kept + size + size / 16;
        char *text = realloc(window->text, capacity);
        if (!text) return qdp_no_host_memory(err);
        window->text = text;
        window->capacity = capacity;
    }
    size_t got;
    if (window->converter.iconv) {
        QDP_TRY(read_converted(window, window->text + kept, size, &got, err));
    } else {
        QDP_TRY(qdp_bytes_read(window->bytes, window->text + kept, size, &got, err));
        scanner->is_last = got < size;
    }
    window->text[kept + got] = '\0';
    scanner->at = window->text;
    scanner->end = window->text + kept + got;
    return is_first ? check_start(scanner, err) : QDP_OK;
}

void qdp_csv_window_close(qdp_csv_window *window) {
    qdp_converter_close(&window->converter);
    free(window->text);
}
