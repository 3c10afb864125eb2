#include "io/csv/window.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/names.h"
#include "base/utf8.h"

static bool starts_with(const uint8_t *data, size_t size, const char *mark, size_t mark_size) {
    return size >= mark_size && memcmp(data, mark, mark_size) == 0;
}

/* With no byte order mark, UTF-16 shows in the zero half of each digit and delimiter. */
static qdp_status guess_encoding(const uint8_t *data, size_t size, qdp_csv_encoding *out,
                                 qdp_error *err) {
    size_t zeros[2] = {0, 0}, controls = 0;
    for (size_t i = 0; i < size; i++) {
        zeros[i % 2] += data[i] == 0;
        controls += data[i] > 0 && data[i] < ' ' && !strchr("\t\n\r\x1f", data[i]);
    }
    if (controls <= 1 + size / 32) {
        if (zeros[1] > size / 4 && zeros[0] <= size / 32) *out = QDP_CSV_UTF16_LITTLE;
        if (zeros[0] > size / 4 && zeros[1] <= size / 32) *out = QDP_CSV_UTF16_BIG;
        if (*out != QDP_CSV_BYTES || zeros[0] + zeros[1] <= size / 4) return QDP_OK;
    }
    return qdp_fail(err, QDP_EDATA, "it is not text, nor any other format that qdp knows");
}

qdp_status qdp_csv_window_open(qdp_csv_window *window, qdp_bytes *bytes, qdp_error *err) {
    static const char nothing[] = "";
    window->scanner = (qdp_csv_scanner){nothing, nothing, .line = 1};
    window->bytes = bytes;
    const uint8_t *data;
    size_t size;
    QDP_TRY(qdp_bytes_peek(bytes, 1024, &data, &size, err));
    if (starts_with(data, size, "\xff\xfe\0\0", 4) || starts_with(data, size, "\0\0\xfe\xff", 4))
        return qdp_fail(err, QDP_EDATA, "it is in UTF-32: save it as UTF-8");
    if (starts_with(data, size, "PK\3\4", 4) || starts_with(data, size, "\xd0\xcf\x11\xe0", 4))
        return qdp_fail(err, QDP_EDATA, "it is a workbook or an archive: save the table as CSV");

    size_t mark_size = 2;
    if (starts_with(data, size, "\xff\xfe", 2)) window->encoding = QDP_CSV_UTF16_LITTLE;
    else if (starts_with(data, size, "\xfe\xff", 2)) window->encoding = QDP_CSV_UTF16_BIG;
    else if (starts_with(data, size, "\xef\xbb\xbf", 3)) mark_size = 3;
    else return guess_encoding(data, size, &window->encoding, err);
    uint8_t mark[3];
    return qdp_bytes_read_exactly(bytes, mark, mark_size, err);
}

static uint32_t unit_at(const qdp_csv_window *window, const uint8_t *pair) {
    const int high = window->encoding == QDP_CSV_UTF16_LITTLE;
    return (uint32_t)pair[high] << 8 | pair[1 - high];
}

static bool is_lead(uint32_t unit) { return unit >> 10 == 0xd800 >> 10; }
static bool is_trail(uint32_t unit) { return unit >> 10 == 0xdc00 >> 10; }

/* Gives up to `room` bytes of UTF-8, and never half a character. */
static qdp_status read_utf16(qdp_csv_window *window, char *into, size_t room, size_t *size,
                             qdp_error *err) {
    uint8_t block[4096 + 2];
    const size_t wanted = sizeof block - 2;
    *size = 0;
    while (!window->scanner.is_last && room - *size >= sizeof block / 2 * 3) {
        size_t got, more = 0;
        QDP_TRY(qdp_bytes_read(window->bytes, block, wanted, &got, err));
        window->scanner.is_last = got < wanted;
        if (got == wanted && is_lead(unit_at(window, block + got - 2)))
            QDP_TRY(qdp_bytes_read(window->bytes, block + got, 2, &more, err));
        got += more;
        if (got % 2) return qdp_fail(err, QDP_EDATA, "its UTF-16 text is cut short");
        for (size_t i = 0; i < got; i += 2) {
            uint32_t code = unit_at(window, block + i);
            if (is_lead(code) && i + 2 < got && is_trail(unit_at(window, block + i + 2))) {
                i += 2;
                code = 0x10000 + ((code & 0x3ff) << 10 | (unit_at(window, block + i) & 0x3ff));
            }
            *size += qdp_utf8_encode(is_lead(code) || is_trail(code) ? 0xfffd : code, into + *size);
        }
    }
    return QDP_OK;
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

    if (kept > 0) memmove(window->text, scanner->at, kept);
    if (kept + size >= window->capacity) {
        const size_t capacity = kept + size + size / 16;
        char *text = realloc(window->text, capacity);
        if (!text) return qdp_no_host_memory(err);
        window->text = text;
        window->capacity = capacity;
    }
    size_t got;
    if (window->encoding == QDP_CSV_BYTES) {
        QDP_TRY(qdp_bytes_read(window->bytes, window->text + kept, size, &got, err));
        scanner->is_last = got < size;
    } else {
        QDP_TRY(read_utf16(window, window->text + kept, size, &got, err));
    }
    window->text[kept + got] = '\0';
    scanner->at = window->text;
    scanner->end = window->text + kept + got;
    return QDP_OK;
}

void qdp_csv_window_close(qdp_csv_window *window) { free(window->text); }
