#include "io/csv/records.h"

#include <string.h>

static bool is_space(char c) { return c == ' ' || c == '\t'; }

/* Spaces and tabs around a cell are padding, unless the tab is the delimiter. */
static bool is_padding(char c, char delimiter) {
    return c == ' ' || (c == '\t' && delimiter != '\t');
}

static bool starts_cell(const char *record, const char *quote, char delimiter) {
    if (delimiter == ' ') return quote == record || is_space(quote[-1]);
    while (quote > record && is_padding(quote[-1], delimiter)) quote--;
    return quote == record || quote[-1] == delimiter;
}

/* Returns the quote that closes the one before `at`, or NULL. */
static const char *closing_quote(const char *at, const char *end) {
    while ((at = memchr(at, '"', (size_t)(end - at))) && at + 1 < end && at[1] == '"') at += 2;
    return at;
}

static int64_t count_line_ends(const char *at, const char *end) {
    int64_t count = 0;
    for (; at < end; at++) count += *at == '\n' || (*at == '\r' && at[1] != '\n');
    return count;
}

/* Skips blocks that have no line end or quote, faster than strcspn does. The speed matters because
 * one thread finds the records for all the others. */
static const char *skip_plain_blocks(const char *at, const char *end) {
    typedef signed char lanes __attribute__((vector_size(16)));
    enum { BLOCK = 64, PREFETCH = 2048 };
    for (; end - at >= BLOCK; at += BLOCK) {
        if (end - at > PREFETCH) __builtin_prefetch(at + PREFETCH);
        lanes hits = {0};
        for (size_t i = 0; i < BLOCK; i += sizeof hits) {
            lanes text;
            memcpy(&text, at + i, sizeof text);
            hits |= (text == '\n') | (text == '\r') | (text == '"');
        }
        uint64_t halves[2];
        memcpy(halves, &hits, sizeof halves);
        if (halves[0] | halves[1]) break;
    }
    return at;
}

bool qdp_csv_next_record(qdp_csv_scanner *scanner, char delimiter, qdp_csv_record *out) {
    const char *const start = scanner->at, *const end = scanner->end;
    if (start == end) return false;
    const bool heeds_quotes = delimiter && *start != '#';
    const char *const stops = heeds_quotes ? "\r\n\"" : "\r\n";
    const char *at = skip_plain_blocks(start, end);
    int64_t lines = 1;
    while ((at += strcspn(at, stops)) < end && *at != '\r' && *at != '\n') {
        if (*at == '"' && starts_cell(start, at, delimiter)) {
            const char *close = closing_quote(at + 1, end);
            if (close) lines += count_line_ends(at, close);
            at = close ? close : end - 1;
        }
        at++;
    }
    const bool may_go_on = at == end || (*at == '\r' && at + 1 == end);
    if (may_go_on && !scanner->is_last) return false;
    *out = (qdp_csv_record){start, at, scanner->line};
    if (at < end) at += at[0] == '\r' && at[1] == '\n' ? 2 : 1;
    scanner->at = at;
    scanner->line += lines;
    return true;
}

qdp_csv_cursor qdp_csv_cells_of(const qdp_csv_record *record, char delimiter) {
    const char *end = record->end;
    while (end > record->start && is_padding(end[-1], delimiter)) end--;
    return (qdp_csv_cursor){record->start, end, delimiter};
}

static const char *find_delimiter(const char *at, const char *end, char delimiter) {
    if (delimiter == ' ')
        while (at < end && !is_space(*at)) at++;
    else
        while (at < end && *at != delimiter) at++;
    return at;
}

bool qdp_csv_next_cell(qdp_csv_cursor *cursor, qdp_csv_cell *out) {
    const char *at = cursor->at, *const end = cursor->end;
    const char delimiter = cursor->delimiter;
    if (!at) return false;
    while (at < end && is_padding(*at, delimiter)) at++;

    const bool quoted = at < end && *at == '"';
    const char *const close = quoted ? closing_quote(at + 1, end) : NULL;
    const char *const stop = find_delimiter(close ? close : at, end, delimiter);
    const char *last = stop;
    while (last > at && is_padding(last[-1], delimiter)) last--;

    if (close && last == close + 1) *out = (qdp_csv_cell){at + 1, close, .quoted = true};
    else *out = (qdp_csv_cell){at, last, .broken = quoted};
    cursor->at = stop < end ? stop + 1 : NULL;
    return true;
}

bool qdp_csv_same_text(const qdp_csv_cell *a, const qdp_csv_cell *b) {
    return a->end - a->start == b->end - b->start &&
           memcmp(a->start, b->start, (size_t)(a->end - a->start)) == 0;
}

int64_t qdp_csv_count_cells(const qdp_csv_record *record, char delimiter) {
    qdp_csv_cursor cursor = qdp_csv_cells_of(record, delimiter);
    int64_t count = 0;
    for (qdp_csv_cell cell; qdp_csv_next_cell(&cursor, &cell);) count++;
    return count;
}

bool qdp_csv_is_blank(const qdp_csv_record *record, char delimiter) {
    const char dos_end_of_file = 0x1a;
    for (const char *at = record->start; at < record->end; at++) {
        if (at[0] == '"' && at + 1 < record->end && at[1] == '"') at++;
        else if (*at != delimiter && !is_space(*at) && *at != dos_end_of_file) return false;
    }
    return true;
}

const char *qdp_csv_after_comment_mark(const qdp_csv_record *record) {
    const char *at = record->start;
    while (at < record->end && *at == ' ') at++;
    if (at < record->end && *at == '#') return at + 1;
    return record->end - at >= 3 && memcmp(at, "```", 3) == 0 ? record->end : NULL;
}
