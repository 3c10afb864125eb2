/* The words of an ARFF line. Commas or spaces stand between them, and '%' starts a comment. A word
 * may be in single or double quotes, within which a backslash escapes the next character. */
#pragma once

#include "base/common.h"
#include "io/csv/records.h"

/* The part of a line that is not used up yet. */
typedef struct {
    const char *at, *end;
} qdp_arff_line;

/* Passes over spaces, and says whether the line or a comment ends the words there. */
bool qdp_arff_at_end(qdp_arff_line *line);
/* Takes the character if it is the next, spaces aside. */
bool qdp_arff_take(qdp_arff_line *line, char mark);
/* Takes a word and any comma after it. It returns false at a brace and at the end. */
bool qdp_arff_next_word(qdp_arff_line *line, qdp_csv_cell *out);
/* `keyword` is in lower case, and the word may be in any. */
bool qdp_arff_is(const qdp_csv_cell *word, const char *keyword);
/* Gives the word as UTF-8 with its escapes undone. The caller frees `*out`. */
qdp_status qdp_arff_text(const qdp_csv_cell *word, char **out, qdp_error *err);
