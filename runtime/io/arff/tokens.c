#include "io/arff/tokens.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

static bool is_space(char c) { return c == ' ' || c == '\t'; }

static bool ends_word(char c) {
    return is_space(c) || c == ',' || c == '%' || c == '{' || c == '}';
}

bool qdp_arff_at_end(qdp_arff_line *line) {
    while (line->at < line->end && is_space(*line->at)) line->at++;
    return line->at == line->end || *line->at == '%';
}

bool qdp_arff_take(qdp_arff_line *line, char mark) {
    if (qdp_arff_at_end(line) || *line->at != mark) return false;
    line->at++;
    return true;
}

static qdp_csv_cell take_quoted(qdp_arff_line *line) {
    const char *const open = line->at, *const end = line->end, *at = open + 1;
    while (at < end && *at != *open) at += *at == '\\' && at + 1 < end ? 2 : 1;
    const bool closes = at < end && (at + 1 == end || ends_word(at[1]));
    line->at = closes ? at + 1 : end;
    return closes ? (qdp_csv_cell){open + 1, at, .quoted = true}
                  : (qdp_csv_cell){open, end, .broken = true};
}

bool qdp_arff_next_word(qdp_arff_line *line, qdp_csv_cell *out) {
    if (qdp_arff_at_end(line) || *line->at == '{' || *line->at == '}') return false;
    if (*line->at == '\'' || *line->at == '"') {
        *out = take_quoted(line);
    } else {
        const char *const start = line->at;
        while (line->at < line->end && !ends_word(*line->at)) line->at++;
        *out = (qdp_csv_cell){start, line->at, .quoted = false};
    }
    qdp_arff_take(line, ',');
    return true;
}

bool qdp_arff_is(const qdp_csv_cell *word, const char *keyword) {
    const size_t size = (size_t)(word->end - word->start);
    return !word->quoted && size == strlen(keyword) && strncasecmp(word->start, keyword, size) == 0;
}

static char unescaped(char c) {
    switch (c) {
    case 'n': return '\n';
    case 'r': return '\r';
    case 't': return '\t';
    default: return c;
    }
}

qdp_status qdp_arff_text(const qdp_csv_cell *word, char **out, qdp_error *err) {
    char *const bytes = malloc((size_t)(word->end - word->start) + 1), *to = bytes;
    if (!bytes) return qdp_no_host_memory(err);
    for (const char *at = word->start; at < word->end; at++) {
        char c = *at;
        if (word->quoted && c == '\\') c = unescaped(*++at);
        if (c) *to++ = c;
    }
    *to = '\0';
    const qdp_status status = qdp_utf8_copy(bytes, out, err);
    free(bytes);
    return status;
}
