#include "io/csv/values.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "io/csv/floats.h"

#define NO_BREAK_SPACE "\xc2\xa0"
#define NARROW_SPACE "\xe2\x80\xaf"
#define MINUS_SIGN "\xe2\x88\x92"

typedef struct {
    const char *start, *end;
} span;

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool take_prefix(span *text, const char *prefix) {
    const size_t size = strlen(prefix);
    if ((size_t)(text->end - text->start) < size || memcmp(text->start, prefix, size) != 0)
        return false;
    text->start += size;
    return true;
}

static bool take_suffix(span *text, const char *suffix) {
    const size_t size = strlen(suffix);
    if ((size_t)(text->end - text->start) < size || memcmp(text->end - size, suffix, size) != 0)
        return false;
    text->end -= size;
    return true;
}

static span trimmed(const qdp_csv_cell *cell) {
    span text = {cell->start, cell->end};
    while (take_prefix(&text, " ") || take_prefix(&text, NO_BREAK_SPACE)) continue;
    while (take_suffix(&text, " ") || take_suffix(&text, NO_BREAK_SPACE)) continue;
    return text;
}

/* `word` is in lower case; the text may be in any. */
static bool is_word(span text, const char *word) {
    for (; text.start < text.end && *word; text.start++, word++) {
        const char c = *text.start;
        if ((c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c) != *word) return false;
    }
    return text.start == text.end && !*word;
}

static bool says_missing(span text) {
    static const char *const words[] = {
        "na",   "n/a",     "<na>",  "null",    "none",   "missing", "?",  "-",      ".",  "\\n",
        "#n/a", "#div/0!", "#num!", "#value!", "#name?", "#ref!",   "--", "#null!", "#nv"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (is_word(text, words[i])) return true;
    return false;
}

/* Copies the digits of a whole part such as 1.234.567. False if the marks are out of place. */
static bool take_whole_part(span *text, qdp_csv_notation notation, char **to) {
    const char *const mark = notation.decimal == ',' ? "." : ",";
    const char *const start = text->start;
    for (bool first = true;; first = false) {
        int digits = 0;
        for (; text->start < text->end && is_digit(*text->start); digits++)
            *(*to)++ = *text->start++;
        if (!first && digits != 3) return false;
        const bool marked = notation.grouped &&
                            (take_prefix(text, mark) || take_prefix(text, "'") ||
                             take_prefix(text, NO_BREAK_SPACE) || take_prefix(text, NARROW_SPACE));
        if (!marked) return true;
        if (first && (digits == 0 || digits > 3 || *start == '0')) return false;
    }
}

/* Also takes what fast_float does not: a plus, a typeset minus, thousands and Fortran's 1.5D+03. */
static bool parse_number(span text, qdp_csv_notation notation, double *value) {
    if (qdp_csv_parse_float(text.start, text.end, notation.decimal, value)) return true;
    char plain[128], *to = plain;
    if (text.end - text.start > (ptrdiff_t)sizeof plain) return false;
    if (take_prefix(&text, "-") || take_prefix(&text, MINUS_SIGN)) *to++ = '-';
    else if (take_prefix(&text, "+") && take_prefix(&text, "-")) return false;
    if (!take_whole_part(&text, notation, &to)) return false;
    for (const char *at = text.start; at < text.end; at++) {
        const bool is_exponent =
            (*at == 'D' || *at == 'd') && at + 1 < text.end && (at[1] == '+' || at[1] == '-');
        *to++ = is_exponent ? (char)'e' : *at;
    }
    return qdp_csv_parse_float(plain, to, notation.decimal, value);
}

qdp_csv_kind qdp_csv_value(const qdp_csv_cell *cell, qdp_csv_notation notation, double *value) {
    if (qdp_csv_parse_float(cell->start, cell->end, notation.decimal ? notation.decimal : '.',
                            value))
        return QDP_CSV_NUMBER;
    const span text = trimmed(cell);
    if (text.start == text.end) return QDP_CSV_EMPTY;
    if (notation.decimal ? parse_number(text, notation, value)
                         : parse_number(text, (qdp_csv_notation){'.', true}, value) ||
                               parse_number(text, (qdp_csv_notation){',', true}, value))
        return QDP_CSV_NUMBER;
    if (is_word(text, "true") || is_word(text, "false")) {
        *value = is_word(text, "true");
        return QDP_CSV_NUMBER;
    }
    return says_missing(text) ? QDP_CSV_MISSING : QDP_CSV_TEXT;
}

/* Returns the cell without its sign if the rest is all digits, and else an empty span. */
static span digits_of(const qdp_csv_cell *cell, bool *negative) {
    span text = {cell->start, cell->end};
    *negative = take_prefix(&text, "-");
    if (!*negative) take_prefix(&text, "+");
    for (const char *at = text.start; at < text.end; at++)
        if (!is_digit(*at)) return (span){at, at};
    return text;
}

bool qdp_csv_integer(const qdp_csv_cell *cell, int64_t *value) {
    bool negative;
    const span digits = digits_of(cell, &negative);
    *value = 0;
    for (const char *at = digits.start; at < digits.end; at++)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, negative ? '0' - *at : *at - '0', value))
            return false;
    return digits.start < digits.end;
}

bool qdp_csv_is_name(const qdp_csv_cell *cell) {
    bool negative;
    int64_t value;
    const span digits = digits_of(cell, &negative), text = trimmed(cell);
    if (digits.end - digits.start > 1)
        return *digits.start == '0' || !qdp_csv_integer(cell, &value);
    return is_word(text, "true") || is_word(text, "false");
}

qdp_status qdp_csv_text(const qdp_csv_cell *cell, char **out, qdp_error *err) {
    char *const bytes = malloc((size_t)(cell->end - cell->start) + 1), *to = bytes;
    if (!bytes) return qdp_no_host_memory(err);
    for (const char *at = cell->start; at < cell->end; at++) {
        /* A line break in a cell is the same whichever system saved the file. */
        if (cell->quoted && ((at[0] == '"' && at[1] == '"') || (at[0] == '\r' && at[1] == '\n')))
            at++;
        if (*at) *to++ = *at; /* fixed-width exports pad with zeros */
    }
    *to = '\0';
    const qdp_status status = qdp_utf8_copy(bytes, out, err);
    free(bytes);
    return status;
}
