#include "io/csv/header.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    const qdp_csv_sample *sample;
    const qdp_source_options *options;
    qdp_header wanted;
    const qdp_csv_profile *body; /* of the rows that are surely no header */
    int body_rows;
    int reach; /* how many records may stand above the rows; with `skip`, only a header */
    qdp_reader *notes;
} search;

/* Counts of a record's cells, in those columns that hold numbers further down. */
typedef struct {
    int64_t texts, numbers, empty, missing;
    int64_t dashes;   /* in a row of units, a dash means none */
    int64_t measures; /* texts that start with a digit, such as "5 cm" */
    bool counts_up;   /* its numbers are 0, 1, 2... or 1, 2, 3..., as default names are */
    bool from_zero;
    bool unlike_body; /* it has only integers, over columns that never have one */
} tally;

static tally tally_of(const search *s, const qdp_csv_record *record) {
    tally t = {.counts_up = true};
    int64_t previous = 0, integers = 0, over_fractions = 0;
    qdp_csv_cursor cursor = qdp_csv_cells_of(record, s->sample->delimiter);
    qdp_csv_cell cell;
    for (int64_t c = 0; c < s->sample->width && qdp_csv_next_cell(&cursor, &cell); c++) {
        const qdp_csv_profile *below = &s->body[c];
        if (qdp_csv_holds_text(below)) continue;
        double value;
        const qdp_csv_kind kind = qdp_csv_value(&cell, (qdp_csv_notation){0}, &value);
        t.empty += kind == QDP_CSV_EMPTY;
        t.missing += kind == QDP_CSV_MISSING;
        t.texts += kind == QDP_CSV_TEXT;
        t.dashes += kind == QDP_CSV_MISSING && *cell.start == '-';
        t.measures += kind == QDP_CSV_TEXT && *cell.start >= '0' && *cell.start <= '9';
        if (kind != QDP_CSV_NUMBER) continue;
        int64_t integer = 0;
        const bool whole = qdp_csv_integer(&cell, &integer);
        if (t.numbers++ == 0) t.from_zero = integer == 0;
        const bool follows =
            t.numbers == 1 ? integer == 0 || integer == 1 : integer == previous + 1;
        t.counts_up &= whole && follows;
        if (t.counts_up) previous = integer;
        integers += whole;
        over_fractions += below->numbers > 0 && below->integers == 0;
    }
    t.counts_up &= t.numbers > 0;
    t.unlike_body = integers == t.numbers && over_fractions == t.numbers;
    return t;
}

static qdp_phrase excerpt(const qdp_csv_record *record) {
    return qdp_quoted(record->start, (size_t)(record->end - record->start));
}

static bool same_text(const qdp_csv_cell *a, const qdp_csv_cell *b) {
    return a->end - a->start == b->end - b->start &&
           memcmp(a->start, b->start, (size_t)(a->end - a->start)) == 0;
}

/* Counts names that differ from the one before. A header has more than a row of groups or units. */
static int64_t variety(const qdp_csv_sample *sample, int record) {
    qdp_csv_cursor cursor = qdp_csv_cells_of(&sample->records[record].record, sample->delimiter);
    qdp_csv_cell before = {cursor.end, cursor.end, .quoted = false};
    int64_t count = 0;
    for (qdp_csv_cell cell; qdp_csv_next_cell(&cursor, &cell); before = cell)
        count += cell.start < cell.end && !same_text(&cell, &before);
    return count;
}

static bool has_only_names(const search *s, const qdp_csv_sampled *record) {
    if (!qdp_csv_fits(s->sample, record)) return false;
    const tally t = tally_of(s, &record->record);
    return t.texts > 0 && t.numbers == 0;
}

static bool has_only_dashes(const search *s, const qdp_csv_sampled *record) {
    return qdp_csv_fits(s->sample, record) && record->numbers + record->texts == 0 &&
           tally_of(s, &record->record).dashes > 0;
}

/* Matches one cell of text, followed by delimiters that a spreadsheet adds to fill the line. */
static bool is_padded_title(const search *s, int record) {
    const qdp_csv_sampled *sampled = &s->sample->records[record];
    return s->sample->width > 2 && sampled->filled == 1 && sampled->texts == 1;
}

/* Whether the record is a row of data, which ends the search for a header. */
static bool is_row(const search *s, const qdp_csv_sampled *record) {
    if (!qdp_csv_fits(s->sample, record)) return record->numbers > record->texts;
    const tally t = tally_of(s, &record->record);
    return t.numbers > 0 && (t.texts == 0 || t.empty == 0);
}

static qdp_status note_titles(const search *s, int count, qdp_error *err) {
    if (count == 0) return QDP_OK;
    return qdp_reader_note(s->notes, err, "passed over %d line%s above the table, starting with %s",
                           count, count == 1 ? "" : "s",
                           excerpt(&s->sample->records[0].record).text);
}

/* Skips the lines between the header and `end` as units, unless they could as well be bad rows. */
static qdp_status pass_units(const search *s, int end, qdp_csv_header *out, qdp_error *err) {
    const qdp_csv_sampled *records = s->sample->records;
    if (end < s->reach && has_only_dashes(s, &records[end])) end++;
    for (; out->first_row < end; out->first_row++) {
        const qdp_csv_record *units = &records[out->first_row].record;
        const tally t = tally_of(s, units);
        if (t.measures > 0 || t.texts + t.empty + t.dashes < 2) break;
        QDP_TRY(qdp_reader_note(s->notes, err, "took line %" PRId64 ", %s, for part of the header",
                                units->line, excerpt(units).text));
    }
    return QDP_OK;
}

/* Two columns of integers may be one column with a decimal comma. */
static bool may_be_decimal_commas(const search *s) {
    return s->sample->delimiter == ',' && s->sample->width == 2 && !s->options->decimal &&
           s->body[0].integers == s->body[0].filled && s->body[1].integers == s->body[1].filled;
}

/* Judges a line just above the rows that has another number of cells. Usually it is a title. */
static qdp_status judge_line_above(const search *s, int first, qdp_csv_header *out,
                                   qdp_error *err) {
    const qdp_csv_sample *sample = s->sample;
    const qdp_csv_sampled *above = &sample->records[first - 1];
    const bool spaced = sample->delimiter == ' ';
    if (is_padded_title(s, first - 1)) return QDP_OK;
    if (above->numbers > 0) { /* it may be a short row, which the reader will report */
        if (!spaced && s->wanted == QDP_HEADER_GUESS) out->first_row = first - 1;
        return QDP_OK;
    }
    const bool has_row_names = qdp_csv_cell_at(sample, first, 0).quoted ||
                               (!spaced && above->filled > 1 && qdp_csv_holds_text(&s->body[0]));
    if (above->filled == sample->width - 1 && has_row_names) {
        *out = (qdp_csv_header){above->record, .lacks_first = true, .first_row = first};
        return QDP_OK;
    }
    const bool may_be_decimals = above->filled == 1 && may_be_decimal_commas(s);
    if (spaced || (above->filled == 1 && !may_be_decimals)) return QDP_OK;
    return qdp_fail(err, QDP_EDATA,
                    "line %" PRId64 " has %" PRId64 " name%s, but row 1 (line %" PRId64
                    ") has %" PRId64 " cells: if the line is a title, give skip = %" PRId64 "%s",
                    above->record.line, above->filled, above->filled == 1 ? "" : "s",
                    above->after.line, sample->width, above->record.line,
                    may_be_decimals ? "; if the commas mark decimals, give decimal = \",\"" : "");
}

/* Whether a text in the record comes again further down its column, as a class's name does. */
static bool text_recurs(const search *s, int record, int64_t column) {
    const qdp_csv_cell cell = qdp_csv_cell_at(s->sample, record, column);
    for (int i = record + 1; i < s->sample->count; i++) {
        const qdp_csv_cell other = qdp_csv_cell_at(s->sample, i, column);
        if (same_text(&cell, &other)) return true;
    }
    return false;
}

typedef enum { ROW, LIKELY_ROW, UNSURE, LIKELY_HEADER, HEADER } verdict;

/* Judges the table's first line, when it is not plainly made of names. */
static verdict judge_first_line(const search *s, int first) {
    const qdp_csv_sampled *line = &s->sample->records[first];
    if (!qdp_csv_fits(s->sample, line)) return ROW;
    const tally t = tally_of(s, &line->record);
    int64_t text_column = 0;
    while (text_column < s->sample->width && !qdp_csv_holds_text(&s->body[text_column]))
        text_column++;
    const bool has_text = text_column < s->sample->width;
    if (has_text && t.texts == 0 && text_recurs(s, first, text_column)) return ROW;

    if (t.numbers == 0 && t.texts == 0) return line->texts > 0 && !t.missing ? LIKELY_HEADER : ROW;
    if (t.texts > 0)
        return t.texts > t.numbers || (t.counts_up && t.numbers > 2) ? LIKELY_HEADER : UNSURE;
    if (s->body_rows == 0) return ROW;
    /* pandas names columns 0, 1, 2... and leaves the name of its index empty. */
    if (t.counts_up && t.from_zero) {
        const qdp_csv_cell corner = qdp_csv_cell_at(s->sample, first, 0);
        if (corner.start == corner.end) return HEADER;
        if (t.numbers > 2) return t.unlike_body ? LIKELY_HEADER : UNSURE;
        return t.unlike_body ? UNSURE : LIKELY_ROW;
    }
    return has_text || t.unlike_body ? LIKELY_ROW : ROW;
}

static qdp_status decide_first_line(const search *s, int first, qdp_csv_header *out,
                                    qdp_error *err) {
    const qdp_csv_sampled *line = &s->sample->records[first];
    verdict found = judge_first_line(s, first);
    /* NumPy writes the header as a comment. */
    if (line->comment.start && found <= UNSURE) {
        const qdp_csv_sampled comment = qdp_csv_survey(&line->comment, s->sample->delimiter);
        if (has_only_names(s, &comment)) {
            out->names = line->comment;
            return QDP_OK;
        }
    }
    if (s->wanted == QDP_HEADER_YES) found = HEADER;
    if (found == UNSURE)
        return qdp_fail(err, QDP_EDATA,
                        "line %" PRId64 ", %s, may be a header or row 1: give header = true or "
                        "header = false",
                        line->record.line, excerpt(&line->record).text);
    const bool is_header = found > UNSURE;
    if (is_header) *out = (qdp_csv_header){line->record, .first_row = first + 1};
    if (found == ROW || found == HEADER) return QDP_OK;
    return qdp_reader_note(s->notes, err, "took line %" PRId64 ", %s, for %s; if not, give %s",
                           line->record.line, excerpt(&line->record).text,
                           is_header ? "the header" : "row 1",
                           is_header ? "header = false" : "header = true");
}

/* With no line of names, the table starts at the first line that could be a row. */
static qdp_status start_without_names(const search *s, qdp_csv_header *out, qdp_error *err) {
    const qdp_csv_sampled *records = s->sample->records;
    int first = 0;
    while (first + 1 < s->reach && !is_row(s, &records[first]) &&
           (!qdp_csv_fits(s->sample, &records[first]) || is_padded_title(s, first)))
        first++;
    *out = (qdp_csv_header){.first_row = first};
    if (s->wanted != QDP_HEADER_NO) {
        if (first > 0 && records[first].adjoins && judge_first_line(s, first) <= UNSURE)
            QDP_TRY(judge_line_above(s, first, out, err));
        if (!out->lacks_first) QDP_TRY(decide_first_line(s, out->first_row, out, err));
    }
    const bool has_header_line = out->first_row > first || out->lacks_first;
    return note_titles(s, out->first_row - has_header_line, err);
}

/* Of the lines of names just above the rows, the header is the one with the most variety. */
static qdp_status search_header(const search *s, qdp_csv_header *out, qdp_error *err) {
    const qdp_csv_sampled *records = s->sample->records;
    int last = -1;
    for (int i = 0; s->wanted != QDP_HEADER_NO && i < s->reach && !is_row(s, &records[i]); i++)
        if (has_only_names(s, &records[i]) && !is_padded_title(s, i)) last = i;
    if (last < 0) return start_without_names(s, out, err);

    int best = last;
    for (int i = last; i > 0 && records[i].adjoins && has_only_names(s, &records[i - 1]); i--)
        if (variety(s->sample, i - 1) >= variety(s->sample, best)) best = i - 1;
    QDP_TRY(note_titles(s, best, err));
    *out = (qdp_csv_header){records[best].record, .first_row = best + 1};
    return pass_units(s, last + 1, out, err);
}

static qdp_status note_doubts(const search *s, const qdp_csv_header *header, qdp_error *err) {
    enum { TELLING_ROWS = 5 };
    if (header->first_row == s->sample->count)
        return qdp_reader_note(s->notes, err, "took %s for the header, and found no rows under it",
                               excerpt(&header->names).text);
    if (header->names.start || s->options->label || s->options->delimiter ||
        !may_be_decimal_commas(s) || (s->body_rows < TELLING_ROWS && s->body[1].names == 0))
        return QDP_OK;
    return qdp_reader_note(s->notes, err,
                           "read two columns; if the commas mark decimals, give decimal = \",\"");
}

static bool names_a_column(const qdp_source_options *options) {
    for (int64_t i = 0; options->columns && i < options->column_count; i++)
        if (options->columns[i].name) return true;
    return options->label && options->label->name;
}

/* Returns the first record that is surely not a header: the one after the first that has a number,
 * or else the one after the first that fits the table. */
static int first_of_body(const qdp_csv_sample *sample) {
    int first_fitting = -1;
    for (int i = 0; i < sample->count; i++) {
        if (!qdp_csv_fits(sample, &sample->records[i])) continue;
        if (sample->records[i].numbers > 0) return i + 1;
        if (first_fitting < 0) first_fitting = i;
    }
    return first_fitting + 1;
}

qdp_status qdp_csv_find_header(const qdp_csv_sample *sample, const qdp_source_options *options,
                               qdp_csv_profile *scratch, qdp_reader *notes, qdp_csv_header *out,
                               qdp_error *err) {
    search s = {sample, options, options->header, scratch, .notes = notes};
    s.reach = options->skip_given ? 1 : sample->count;
    if (s.wanted == QDP_HEADER_GUESS && names_a_column(options)) s.wanted = QDP_HEADER_YES;
    const int body = first_of_body(sample);
    s.body_rows = qdp_csv_profile_columns(sample, body, scratch);
    /* A table of one row has only that row to show which columns hold text. */
    if (s.body_rows == 0 && body > 0 && sample->records[body - 1].numbers > 0)
        qdp_csv_profile_columns(sample, body - 1, scratch);
    QDP_TRY(search_header(&s, out, err));
    return note_doubts(&s, out, err);
}
