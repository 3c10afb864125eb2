#include "io/csv/header.h"

#include <inttypes.h>

#include "base/options.h"
#include "io/csv/first_line.h"

typedef struct {
    const qdp_csv_sample *sample;
    const qdp_source_options *options;
    qdp_header wanted;
    qdp_csv_body body;
    int reach; /* how many records may stand above the rows; with `skip`, only a header */
    qdp_reader *notes;
} search;

static qdp_phrase excerpt(const qdp_csv_record *record) {
    return qdp_quoted(record->start, (size_t)(record->end - record->start));
}

/* Counts names that differ from the one before. A header has more than a row of groups or units. */
static int64_t variety(const qdp_csv_sample *sample, int record) {
    qdp_csv_cursor cursor = qdp_csv_cells_of(&sample->records[record].record, sample->delimiter);
    qdp_csv_cell before = {cursor.end, cursor.end, .quoted = false};
    int64_t count = 0;
    for (qdp_csv_cell cell; qdp_csv_next_cell(&cursor, &cell); before = cell)
        count += cell.start < cell.end && !qdp_csv_same_text(&cell, &before);
    return count;
}

static bool has_only_names(const search *s, const qdp_csv_sampled *record) {
    if (!qdp_csv_fits(s->sample, record)) return false;
    const qdp_csv_tally t = qdp_csv_tally_of(&s->body, &record->record);
    return t.texts > 0 && t.numbers == 0;
}

static bool has_only_dashes(const search *s, const qdp_csv_sampled *record) {
    return qdp_csv_fits(s->sample, record) && record->numbers + record->texts == 0 &&
           qdp_csv_tally_of(&s->body, &record->record).dashes > 0;
}

/* Matches one cell of text, followed by delimiters that a spreadsheet adds to fill the line. */
static bool is_padded_title(const search *s, int record) {
    const qdp_csv_sampled *sampled = &s->sample->records[record];
    return s->sample->width > 2 && sampled->filled == 1 && sampled->texts == 1;
}

/* Whether the record is a row of data, which ends the search for a header. */
static bool is_row(const search *s, const qdp_csv_sampled *record) {
    if (!qdp_csv_fits(s->sample, record)) return record->numbers > record->texts;
    const qdp_csv_tally t = qdp_csv_tally_of(&s->body, &record->record);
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
        const qdp_csv_tally t = qdp_csv_tally_of(&s->body, units);
        if (t.measures > 0 || t.texts + t.empty + t.dashes < 2) break;
        QDP_TRY(qdp_reader_note(s->notes, err, "took line %" PRId64 ", %s, for part of the header",
                                units->line, excerpt(units).text));
    }
    return QDP_OK;
}

/* Two columns of integers may be one column with a decimal comma. */
static bool may_be_decimal_commas(const search *s) {
    return s->sample->delimiter == ',' && s->sample->width == 2 && !s->options->decimal &&
           s->body.columns[0].integers == s->body.columns[0].filled &&
           s->body.columns[1].integers == s->body.columns[1].filled;
}

static bool names_a_column(const qdp_source_options *options) {
    for (int64_t i = 0; options->columns && i < options->column_count; i++)
        if (options->columns[i].name) return true;
    return options->label && options->label->name;
}

/* What the first column may be, from record `first` on. Row numbers are integers that all differ,
 * and they count from 0 or 1 unless the rows were shuffled or filtered. */
typedef enum { NO_ROW_NUMBERS, SHUFFLED, EVENLY_SPACED, FROM_ZERO, FROM_ONE } numbering;

static numbering numbering_of(const qdp_csv_sample *sample, int first) {
    int64_t numbers[QDP_CSV_SAMPLE_RECORDS] = {0};
    bool even = true;
    for (int row = 0; first + row < sample->count; row++) {
        const qdp_csv_cell cell = qdp_csv_cell_at(sample, first + row, 0);
        if (!qdp_csv_integer(&cell, &numbers[row]) || numbers[row] < 0) return NO_ROW_NUMBERS;
        for (int i = 0; i < row; i++)
            if (numbers[i] == numbers[row]) return NO_ROW_NUMBERS;
        even = even && (row < 2 || numbers[row] - numbers[row - 1] == numbers[1] - numbers[0]);
    }
    if (sample->count - first < 2) return NO_ROW_NUMBERS;
    if (!even) return SHUFFLED;
    if (numbers[0] > 1 || numbers[1] != numbers[0] + 1) return EVENLY_SPACED;
    return numbers[0] == 0 ? FROM_ZERO : FROM_ONE;
}

/* Judges a line of text with one cell fewer than the rows. R writes such a header over row names.
 */
static qdp_csv_verdict judge_short_header(const search *s, int first) {
    const qdp_csv_profile *columns = s->body.columns;
    const bool spaced = s->sample->delimiter == ' ';
    if (qdp_csv_cell_at(s->sample, first, 0).quoted) return QDP_CSV_IS_HEADER;
    if (s->sample->width == 2) return QDP_CSV_IS_ROW;
    if (!spaced && qdp_csv_holds_text(&columns[0])) return QDP_CSV_IS_HEADER;
    const numbering found = numbering_of(s->sample, first);
    if (found == NO_ROW_NUMBERS) return QDP_CSV_IS_ROW;
    if (found == FROM_ONE || s->wanted == QDP_HEADER_YES) return QDP_CSV_IS_HEADER;
    /* Between spaces, a title may have that many words by chance, over a column of steps or years.
     * R counts its rows from 1, and pandas indents the names of a frame that it prints. */
    const bool may_be_title = spaced && *s->sample->records[first - 1].record.start != ' ';
    if (may_be_title && found != SHUFFLED) return QDP_CSV_IS_ROW;
    if (found == FROM_ZERO) return QDP_CSV_IS_HEADER;
    /* The name that is missing may as well be the last, if that column has integers or text too. */
    const bool ends_in_fractions =
        columns[s->sample->width - 1].integers < columns[s->sample->width - 1].numbers;
    if (!spaced) return ends_in_fractions ? QDP_CSV_IS_HEADER : QDP_CSV_IS_EITHER;
    return columns[1].integers < columns[1].numbers ? QDP_CSV_IS_EITHER : QDP_CSV_IS_ROW;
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
    const qdp_csv_verdict found =
        above->filled == sample->width - 1 ? judge_short_header(s, first) : QDP_CSV_IS_ROW;
    if (found == QDP_CSV_IS_HEADER) {
        *out = (qdp_csv_header){above->record, .lacks_first = true, .first_row = first};
        return QDP_OK;
    }
    const bool may_be_decimals = above->filled == 1 && may_be_decimal_commas(s);
    if (found == QDP_CSV_IS_ROW && (spaced || (above->filled == 1 && !may_be_decimals)))
        return QDP_OK;
    const char *other = "";
    if (may_be_decimals) other = "; if the commas mark decimals, give decimal = \",\"";
    if (found == QDP_CSV_IS_EITHER)
        other = "; if the first column only numbers the rows, give header = true";
    return qdp_fail(err, QDP_EDATA,
                    "line %" PRId64 " has %" PRId64 " name%s, but row 1 (line %" PRId64
                    ") has %" PRId64 " cells: to read every cell and no names, give skip = %" PRId64
                    "%s%s",
                    above->record.line, above->filled, above->filled == 1 ? "" : "s",
                    above->after.line, sample->width, above->record.line,
                    s->wanted == QDP_HEADER_YES ? " and header = false" : "", other);
}

/* With `header = true`, the user may mean a line above the table that does not fit it, such as one
 * that counts the rows. The table's first line is then a row, and must not be lost. */
static qdp_status find_meant_header(const search *s, int first, bool *is_first, qdp_error *err) {
    const qdp_csv_record *line = &s->sample->records[first].record;
    const qdp_csv_tally t = qdp_csv_tally_of(&s->body, line);
    const bool all_odd = t.ordered && t.odd == t.numbers;
    *is_first = first == 0 || all_odd || t.numbers == 0 || names_a_column(s->options);
    if (*is_first || t.integers < t.numbers) return QDP_OK;
    qdp_fail(err, QDP_EDATA,
             "line %" PRId64 " does not fit the table, and line %" PRId64
             ", %s, looks like a row: if it is one, give skip = %" PRId64
             " and header = false; if it is the header, give skip = %" PRId64,
             s->sample->records[first - 1].record.line, line->line, excerpt(line).text,
             line->line - 1, line->line - 1);
    return qdp_with_option(err, QDP_EDATA, "skip");
}

static qdp_status decide_first_line(const search *s, int first, qdp_csv_header *out,
                                    qdp_error *err) {
    const qdp_csv_sampled *line = &s->sample->records[first];
    const qdp_csv_verdict found = qdp_csv_judge_first_line(&s->body, first);
    /* NumPy writes the header as a comment. */
    if (line->comment.start && found != QDP_CSV_IS_HEADER) {
        const qdp_csv_sampled comment = qdp_csv_survey(&line->comment, s->sample->delimiter);
        if (has_only_names(s, &comment)) {
            out->names = line->comment;
            return QDP_OK;
        }
    }
    const bool told = s->wanted == QDP_HEADER_YES;
    if (found == QDP_CSV_IS_EITHER && !told) {
        qdp_fail(err, QDP_EDATA,
                 "line %" PRId64 ", %s, may be a header or row 1: give header = true or "
                 "header = false",
                 line->record.line, excerpt(&line->record).text);
        return qdp_with_option(err, QDP_EDATA, "header");
    }
    bool is_header = found != QDP_CSV_IS_ROW;
    if (told && !is_header) QDP_TRY(find_meant_header(s, first, &is_header, err));
    if (is_header) *out = (qdp_csv_header){line->record, .first_row = first + 1};
    if (told && is_header) return QDP_OK;
    if (told)
        return qdp_reader_note(s->notes, err,
                               "took line %" PRId64 ", %s, for row 1; if it is the header, give "
                               "skip = %" PRId64,
                               line->record.line, excerpt(&line->record).text,
                               line->record.line - 1);
    if (is_header ? qdp_csv_is_default_header(&s->body, first)
                  : !qdp_csv_stands_out(&s->body, first))
        return QDP_OK;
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
        if (first > 0 && records[first].adjoins &&
            qdp_csv_judge_first_line(&s->body, first) != QDP_CSV_IS_HEADER)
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
        !may_be_decimal_commas(s) || (s->body.rows < TELLING_ROWS && s->body.columns[1].names == 0))
        return QDP_OK;
    return qdp_reader_note(s->notes, err,
                           "read two columns; if the commas mark decimals, give decimal = \",\"");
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
    search s = {sample, options, options->header, {sample, scratch, 0}, .notes = notes};
    s.reach = options->skip_given ? 1 : sample->count;
    if (s.wanted == QDP_HEADER_GUESS && names_a_column(options)) s.wanted = QDP_HEADER_YES;
    const int body = first_of_body(sample);
    s.body.rows = qdp_csv_profile_columns(sample, body, scratch);
    /* A table of one row has only that row to show which columns hold text. */
    if (s.body.rows == 0 && body > 0 && sample->records[body - 1].numbers > 0)
        qdp_csv_profile_columns(sample, body - 1, scratch);
    QDP_TRY(search_header(&s, out, err));
    return note_doubts(&s, out, err);
}
