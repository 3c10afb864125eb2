#include "io/csv/sample.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/options.h"
#include "io/csv/floats.h"

static const qdp_csv_notation any_notation = {0};

qdp_csv_sampled qdp_csv_survey(const qdp_csv_record *record, char delimiter) {
    qdp_csv_sampled survey = {.record = *record};
    qdp_csv_cursor cursor = qdp_csv_cells_of(record, delimiter);
    qdp_csv_cell cell;
    while (survey.cells <= QDP_CSV_MOST_COLUMNS && qdp_csv_next_cell(&cursor, &cell)) {
        double value;
        const qdp_csv_kind kind = qdp_csv_value(&cell, any_notation, &value);
        survey.cells++;
        if (kind != QDP_CSV_EMPTY) survey.filled = survey.cells;
        survey.texts += kind == QDP_CSV_TEXT;
        survey.numbers += kind == QDP_CSV_NUMBER;
        if (kind == QDP_CSV_NUMBER) survey.number_bytes += cell.end - cell.start;
    }
    return survey;
}

bool qdp_csv_fits(const qdp_csv_sample *sample, const qdp_csv_sampled *record) {
    return record->cells >= sample->width && record->filled <= sample->width;
}

bool qdp_csv_may_be_row(const qdp_csv_record *comment) {
    const char *text = qdp_csv_after_comment_mark(comment);
    return text < comment->end && *text != ' ' && *text != '#';
}

/* Fills the sample with records, and returns whether any of them has a number. */
static bool collect(qdp_csv_sample *sample, bool with_marked_rows) {
    qdp_csv_scanner scanner = sample->start;
    qdp_csv_record record, comment = {0};
    bool adjoins = false, has_number = false;
    sample->count = 0;
    while (sample->count < QDP_CSV_SAMPLE_RECORDS &&
           qdp_csv_next_record(&scanner, sample->delimiter, &record)) {
        const char *remark = qdp_csv_after_comment_mark(&record);
        if (remark && !(with_marked_rows && qdp_csv_may_be_row(&record))) {
            comment = (qdp_csv_record){remark, record.end, record.line};
            adjoins = false;
        } else if (qdp_csv_is_blank(&record, sample->delimiter)) {
            adjoins = false;
        } else {
            qdp_csv_sampled *sampled = &sample->records[sample->count++];
            *sampled = qdp_csv_survey(&record, sample->delimiter);
            sampled->comment = comment;
            sampled->after = scanner;
            sampled->adjoins = adjoins;
            has_number |= sampled->numbers > 0;
            comment = (qdp_csv_record){0};
            adjoins = true;
        }
    }
    return has_number;
}

/* Groups the records by their number of cells. The group with the most numbers is the table. */
static void find_width(qdp_csv_sample *sample) {
    bool counted[QDP_CSV_SAMPLE_RECORDS] = {false};
    int64_t heaviest = 0;
    sample->width = 0;
    for (int i = 0; i < sample->count; i++) {
        if (counted[i]) continue;
        int64_t weight = 0, filled = 1;
        for (int j = i; j < sample->count; j++) {
            const qdp_csv_sampled *record = &sample->records[j];
            if (record->cells != sample->records[i].cells) continue;
            counted[j] = true;
            weight += 1 + 4 * record->numbers;
            if (record->filled > filled) filled = record->filled;
        }
        if (weight <= heaviest) continue;
        heaviest = weight;
        sample->width = filled;
    }
}

static void split(qdp_csv_sample *sample, char delimiter) {
    sample->delimiter = delimiter;
    if (!collect(sample, false)) collect(sample, true);
    find_width(sample);
}

/* Scores a delimiter by how much of the text it turns into a table of numbers. It counts bytes and
 * not cells, so that 1,5;2,5 is read as two numbers and not as three cells. */
static double merit(const qdp_csv_sample *sample) {
    double number_bytes = 0, rows = 0;
    for (int i = 0; i < sample->count; i++) {
        const qdp_csv_sampled *record = &sample->records[i];
        if (record->cells < 2 || !qdp_csv_fits(sample, record)) continue;
        number_bytes += (double)record->number_bytes;
        rows++;
    }
    /* Spaces also stand between words, so they must win clearly, and by numbers. */
    if (sample->delimiter == ' ') return number_bytes / 1.5;
    return number_bytes + rows / (2.0 * QDP_CSV_SAMPLE_RECORDS);
}

/* How well the sample's lines agree on a table, as one delimiter splits them. */
typedef struct {
    int64_t width;
    bool headed;          /* a line of names fits it, right above its first row */
    bool one_number_each; /* every line has two cells, and just one of them is a number */
    int tabbed_misfits;   /* lines with a tab that do not fit it */
    int misfit_rows;      /* lines with a number that do not fit it */
} agreement;

static agreement agreement_of(const qdp_csv_sample *sample) {
    agreement a = {sample->width, .one_number_each = true};
    bool in_rows = false;
    for (int i = 0; i < sample->count; i++) {
        const qdp_csv_sampled *line = &sample->records[i];
        const size_t size = (size_t)(line->record.end - line->record.start);
        const bool fits = qdp_csv_fits(sample, line);
        in_rows |= fits && line->numbers > 0;
        if (!in_rows) a.headed = fits && line->texts > 1;
        a.one_number_each &= line->cells == 2 && line->numbers == 1;
        a.tabbed_misfits += !fits && memchr(line->record.start, '\t', size);
        a.misfit_rows += !fits && line->numbers > 0;
    }
    a.headed &= in_rows;
    return a;
}

/* Says whether runs of spaces and tabs split the text, and not `other`, the best of the rest. */
static bool spaces_win(const agreement *spaces, char other, const agreement *by_other,
                       bool by_merit) {
    /* Columns that were lined up by hand have a second tab here and there. */
    if (other == '\t' && by_other->tabbed_misfits > 0 && spaces->tabbed_misfits == 0 &&
        spaces->misfit_rows == 0 && spaces->width <= by_other->width)
        return true;
    /* In `0,70 80 82` the spaces lie within a cell, and the comma is no decimal mark. */
    const bool is_packed = by_other->misfit_rows == 0 && !spaces->headed &&
                           spaces->width > by_other->width &&
                           (by_other->headed || (other == ',' && by_other->one_number_each));
    return by_merit && !is_packed;
}

static qdp_status guess_delimiter(qdp_csv_sample *sample, const qdp_open_request *request,
                                  qdp_reader *notes, qdp_error *err) {
    const char *const text = sample->start.at;
    const size_t size = (size_t)(sample->start.end - text);
    const bool comma_is_taken = request->options->decimal == ',' && !memchr(text, '"', size);
    const bool only_labels = request->labels_only && !request->options->label;
    char best = comma_is_taken ? ';' : ',';
    double best_merit = 0;
    agreement by_best = {0};
    for (const char *candidate = "\t;|,"; *candidate; candidate++) {
        if ((*candidate == ',' && comma_is_taken) || !memchr(text, *candidate, size)) continue;
        split(sample, *candidate);
        if (merit(sample) <= best_merit) continue;
        best = *candidate;
        best_merit = merit(sample);
        by_best = agreement_of(sample);
    }
    if (!only_labels && (memchr(text, ' ', size) || memchr(text, '\t', size))) {
        split(sample, ' ');
        const agreement spaces = agreement_of(sample);
        const bool by_merit = merit(sample) > best_merit;
        if (spaces_win(&spaces, best, &by_best, by_merit)) {
            if (by_merit) return QDP_OK;
            return qdp_reader_note(notes, err,
                                   "took several tabs in a row for one; if they stand around "
                                   "empty cells, give delimiter = \"tab\"");
        }
    }
    if (sample->delimiter != best) split(sample, best);
    return QDP_OK;
}

static bool can_delimit(char c) {
    const bool is_letter = (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
    return (unsigned char)c < 0x80 && !is_letter && !strchr("0123456789+-.\"#\r\n", c);
}

static qdp_status parse_delimiter(const char *option, char *out, qdp_error *err) {
    if (strcmp(option, "\\t") == 0 || strcmp(option, "tab") == 0) option = "\t";
    if (strcmp(option, "space") == 0) option = " ";
    *out = *option;
    if (can_delimit(*option) && option[1 + strspn(option + 1, " ")] == '\0') return QDP_OK;
    qdp_fail(err, QDP_EINVAL,
             "`delimiter` must be \"tab\", \"space\" or one character that is no part of a "
             "number, not %s",
             qdp_quoted(option, strlen(option)).text);
    return qdp_with_option(err, QDP_EINVAL, "delimiter");
}

/* Consumes a first line such as `sep=;`, which tells Excel the delimiter. It returns that, or 0. */
static char take_declared_delimiter(qdp_csv_scanner *text) {
    qdp_csv_scanner rest = *text;
    qdp_csv_record line;
    if (!qdp_csv_next_record(&rest, 0, &line) || line.end - line.start != 5 ||
        memcmp(line.start, "sep=", 4) != 0 || !can_delimit(line.start[4]))
        return 0;
    *text = rest;
    return line.start[4];
}

/* The evidence for each decimal mark. Index 0 is for the point, and 1 for the comma. */
typedef struct {
    int64_t only_with[2];
    bool grouped[2];
    qdp_csv_cell doubtful; /* the first cell, such as 1,234, that is a number with either mark */
    int64_t doubtful_line;
} mark_evidence;

static void weigh_cell(const qdp_csv_cell *cell, int64_t line, mark_evidence *evidence) {
    double values[2];
    int64_t integer;
    if (qdp_csv_integer(cell, &integer)) return;
    /* Most cells need no more than this test, since a thousands mark has three digits after it. */
    const char *point = memchr(cell->start, '.', (size_t)(cell->end - cell->start));
    if (point && cell->end - point != 4 &&
        qdp_csv_parse_float(cell->start, cell->end, '.', values)) {
        evidence->only_with[0]++;
        return;
    }
    bool plain[2], valid[2];
    for (int i = 0; i < 2; i++) {
        qdp_csv_notation notation = {".,"[i], .grouped = false};
        plain[i] = qdp_csv_value(cell, notation, &values[i]) == QDP_CSV_NUMBER;
        notation.grouped = true;
        valid[i] = plain[i] || qdp_csv_value(cell, notation, &values[i]) == QDP_CSV_NUMBER;
    }
    for (int i = 0; i < 2; i++) {
        evidence->only_with[i] += valid[i] && !valid[1 - i];
        evidence->grouped[i] |= valid[i] && !plain[0] && !plain[1];
    }
    if (valid[0] && valid[1] && values[0] != values[1] && !isnan(values[0]) &&
        !evidence->doubtful.start) {
        evidence->doubtful = *cell;
        evidence->doubtful_line = line;
    }
}

static mark_evidence weigh_marks(const qdp_csv_sample *sample) {
    mark_evidence evidence = {0};
    for (int i = 0; i < sample->count; i++) {
        const qdp_csv_record *record = &sample->records[i].record;
        if (!qdp_csv_fits(sample, &sample->records[i])) continue;
        qdp_csv_cursor cursor = qdp_csv_cells_of(record, sample->delimiter);
        for (qdp_csv_cell cell; qdp_csv_next_cell(&cursor, &cell);)
            weigh_cell(&cell, record->line, &evidence);
    }
    return evidence;
}

/* Decides when every mark in the sample has three digits after it. Between semicolons, the mark is
 * taken for the decimal one. Elsewhere a point is, and a comma needs the option. */
static qdp_status settle_doubt(qdp_csv_sample *sample, const mark_evidence *evidence,
                               qdp_reader *notes, qdp_error *err) {
    const size_t size = (size_t)(evidence->doubtful.end - evidence->doubtful.start);
    const qdp_phrase number = qdp_quoted(evidence->doubtful.start, size);
    const bool has_comma = memchr(evidence->doubtful.start, ',', size) != NULL;
    if (sample->delimiter != ';') {
        if (!has_comma) return QDP_OK;
        return qdp_fail(err, QDP_EDATA,
                        "line %" PRId64 ": the comma in %s may mark decimals or thousands: give "
                        "decimal = \",\" or decimal = \".\"",
                        evidence->doubtful_line, number.text);
    }
    sample->notation.decimal = has_comma ? ',' : '.';
    return qdp_reader_note(notes, err,
                           "took the mark in %s for the decimal one; if it marks thousands, give "
                           "decimal = \"%c\"",
                           number.text, has_comma ? '.' : ',');
}

static qdp_status guess_notation(qdp_csv_sample *sample, qdp_reader *notes, qdp_error *err) {
    const mark_evidence evidence = weigh_marks(sample);
    const int mark = evidence.only_with[1] > evidence.only_with[0];
    sample->notation = (qdp_csv_notation){".,"[mark], evidence.grouped[mark]};
    if (evidence.only_with[mark] == 0 && evidence.doubtful.start)
        return settle_doubt(sample, &evidence, notes, err);
    if (mark == 0 && !sample->notation.grouped) return QDP_OK;
    return qdp_reader_note(notes, err, "read the numbers with a decimal %s%s",
                           mark == 0 ? "point" : "comma",
                           sample->notation.grouped ? " and marks between thousands" : "");
}

qdp_status qdp_csv_take_sample(qdp_csv_scanner text, const qdp_open_request *request,
                               qdp_reader *notes, qdp_csv_sample *out, qdp_error *err) {
    const qdp_source_options *options = request->options;
    char delimiter = take_declared_delimiter(&text);
    if (options->delimiter) QDP_TRY(parse_delimiter(options->delimiter, &delimiter, err));
    out->start = text;
    out->delimiter = 0;
    if (delimiter) split(out, delimiter);
    else QDP_TRY(guess_delimiter(out, request, notes, err));

    if (out->count == 0)
        return qdp_fail(err, QDP_EDATA, "%s",
                        text.is_last ? "it is empty: it has no header and no rows"
                                     : "it starts with no table: give `skip`");
    if (out->width > QDP_CSV_MOST_COLUMNS)
        return qdp_fail(err, QDP_EDATA, "it has more columns than the limit of %d",
                        QDP_CSV_MOST_COLUMNS);
    if (!options->decimal) return guess_notation(out, notes, err);
    out->notation = (qdp_csv_notation){options->decimal, .grouped = true};
    return QDP_OK;
}
