/* The syntax of delimited text: where records and cells begin and end.
 *
 * A record is a line, or several where a quoted cell holds line breaks. A quote counts only at the
 * start of a cell, so that `5" disk` is plain text. The delimiter ' ' stands for any run of spaces
 * and tabs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *start, *end; /* without the line end */
    int64_t line;            /* of its start, from 1 */
} qdp_csv_record;

/* A place in a stretch of text. `*end` must be a NUL. */
typedef struct {
    const char *at, *end;
    int64_t line;
    bool is_last; /* nothing follows `end` */
} qdp_csv_scanner;

/* Takes the next record, which ends in LF, CRLF or CR. If no whole record is left, it returns false
 * and leaves the scanner alone. A `delimiter` of 0 ignores quotes, and so gives plain lines. */
bool qdp_csv_next_record(qdp_csv_scanner *scanner, char delimiter, qdp_csv_record *out);

typedef struct {
    const char *start, *end; /* without the spaces or quotes around it; `""` is still doubled */
    bool quoted;
    bool broken; /* its quote is never closed, or text follows the closing one */
    bool ready;  /* set for a label whose bytes are its text, with nothing to undo or convert */
} qdp_csv_cell;

typedef struct {
    const char *at; /* NULL after the last cell */
    const char *end;
    char delimiter;
} qdp_csv_cursor;

qdp_csv_cursor qdp_csv_cells_of(const qdp_csv_record *record, char delimiter);
bool qdp_csv_next_cell(qdp_csv_cursor *cursor, qdp_csv_cell *out);
bool qdp_csv_same_text(const qdp_csv_cell *a, const qdp_csv_cell *b);
int64_t qdp_csv_count_cells(const qdp_csv_record *record, char delimiter);

/* Whether the record has nothing but spaces, delimiters and empty quotes. */
bool qdp_csv_is_blank(const qdp_csv_record *record, char delimiter);
/* Returns the text after a leading '#' or Markdown fence, or NULL if there is no such mark. */
const char *qdp_csv_after_comment_mark(const qdp_csv_record *record);
