#include "io/csv/first_line.h"

#include <math.h>

enum {
    TELLING_ROWS = 3,  /* fewer rows say little about what a column may hold */
    TELLING_COUNT = 6, /* a row of small integers may count up by chance, but not this far */
    FAR_RANGES = 10,
    CURVE_STEPS = 4, /* random numbers hardly ever take this many like steps */
};

/* What a tally remembers of the numbers so far. */
typedef struct {
    int64_t integer, count;
    double odd, step;
} earlier_numbers;

static void add_to_count(qdp_csv_tally *t, earlier_numbers *last, bool whole, int64_t integer) {
    const bool is_first = t->numbers == 1;
    const bool goes_on = !is_first && integer == last->integer + 1;
    const bool starts = integer == 0 || (is_first && integer == 1);
    if (is_first) t->from_zero = integer == 0;
    if (!whole || !(goes_on || starts) || (!is_first && t->longest_count == 0)) {
        t->longest_count = 0;
        return;
    }
    last->integer = integer;
    last->count = goes_on ? last->count + 1 : 1;
    t->longest_count = qdp_most(t->longest_count, last->count);
}

static void add_odd(qdp_csv_tally *t, earlier_numbers *last, double value) {
    const double step = value - last->odd;
    if (++t->odd == 2) {
        last->step = step;
        t->ordered = t->evenly_spaced = step != 0;
    } else if (t->odd > 2) {
        t->ordered &= step * last->step > 0;
        t->evenly_spaced &= step == last->step;
    }
    last->odd = value;
}

static bool is_far(double value, const qdp_csv_profile *column) {
    const double margin = FAR_RANGES * ((double)column->most - column->least);
    return margin > 0 && isfinite(value) &&
           (value < column->least - margin || value > column->most + margin);
}

qdp_csv_tally qdp_csv_tally_of(const qdp_csv_body *body, const qdp_csv_record *record) {
    qdp_csv_tally t = {0};
    earlier_numbers last = {0};
    qdp_csv_cursor cursor = qdp_csv_cells_of(record, body->sample->delimiter);
    qdp_csv_cell cell;
    for (int64_t c = 0; c < body->sample->width && qdp_csv_next_cell(&cursor, &cell); c++) {
        const qdp_csv_profile *below = &body->columns[c];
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
        const bool whole = qdp_csv_integer(&cell, &integer), far = is_far(value, below);
        const bool over_fractions = whole && below->numbers > 0 && below->integers == 0;
        t.numbers++;
        t.integers += whole;
        t.over_fractions += over_fractions;
        t.far += far;
        add_to_count(&t, &last, whole, integer);
        if (far || over_fractions) add_odd(&t, &last, value);
    }
    return t;
}

static bool counts_up(const qdp_csv_tally *t) {
    return t->numbers > 0 && t->longest_count == t->numbers;
}

/* Returns the table's width if no column holds text. */
static int64_t first_text_column(const qdp_csv_body *body) {
    int64_t column = 0;
    while (column < body->sample->width && !qdp_csv_holds_text(&body->columns[column])) column++;
    return column;
}

/* Whether a text in the record comes again further down its column, as a class's name does. */
static bool has_class_name(const qdp_csv_body *body, int record) {
    const int64_t column = first_text_column(body);
    if (column == body->sample->width) return false;
    const qdp_csv_cell cell = qdp_csv_cell_at(body->sample, record, column);
    for (int i = record + 1; i < body->sample->count; i++) {
        const qdp_csv_cell other = qdp_csv_cell_at(body->sample, i, column);
        if (qdp_csv_same_text(&cell, &other)) return true;
    }
    return false;
}

/* Judges 0,1,2 and 0,1,2,0. The first is one frame of pandas, and the second is two side by side,
 * of which one is usually the labels. */
static qdp_csv_verdict judge_default_names(const qdp_csv_body *body, const qdp_csv_tally *t) {
    const bool all_over_fractions = t->over_fractions == t->numbers;
    if (counts_up(t)) {
        if (t->numbers > 2) return all_over_fractions ? QDP_CSV_IS_HEADER : QDP_CSV_IS_EITHER;
        return all_over_fractions ? QDP_CSV_IS_EITHER : QDP_CSV_IS_ROW;
    }
    const bool telling = body->rows >= TELLING_ROWS;
    if (t->longest_count > 2 && t->over_fractions >= t->longest_count)
        return telling ? QDP_CSV_IS_HEADER : QDP_CSV_IS_EITHER;
    if (t->longest_count >= TELLING_COUNT) return QDP_CSV_IS_EITHER;
    /* A curve may well start at 0,1,0, but then it has no column of integers. */
    const bool over_labels = t->longest_count > 1 && t->over_fractions > 1 && !all_over_fractions;
    return telling && over_labels ? QDP_CSV_IS_EITHER : QDP_CSV_IS_ROW;
}

/* Whether the numbers may be the points of an axis, such as wavelengths or years. */
static bool may_be_axis(const qdp_csv_body *body, const qdp_csv_tally *t) {
    if (body->rows < TELLING_ROWS || !t->ordered || 2 * t->odd <= t->numbers) return false;
    /* Any two numbers are in order, and evenly spaced. */
    if (t->odd == 2) return t->far == 2 && t->integers == t->numbers;
    return 2 * t->far > t->odd || t->evenly_spaced;
}

/* Whether the first column moves steadily on from the record, as a time or a count of steps does.
 * Each step must go the same way as the one before, and be about as long. */
static bool starts_a_curve(const qdp_csv_body *body, int record) {
    if (record + CURVE_STEPS >= body->sample->count) return false;
    double values[CURVE_STEPS + 1];
    for (int i = 0; i <= CURVE_STEPS; i++) {
        const qdp_csv_cell cell = qdp_csv_cell_at(body->sample, record + i, 0);
        if (qdp_csv_value(&cell, (qdp_csv_notation){0}, &values[i]) != QDP_CSV_NUMBER) return false;
        if (i < 2) continue;
        const double growth = (values[i] - values[i - 1]) / (values[i - 1] - values[i - 2]);
        if (!(growth > 2.0 / 3 && growth < 1.5)) return false;
    }
    return true;
}

/* Judges a line by its numbers alone. */
static qdp_csv_verdict judge_numbers(const qdp_csv_body *body, const qdp_csv_tally *t) {
    if (t->from_zero && t->longest_count > 0) return judge_default_names(body, t);
    return may_be_axis(body, t) ? QDP_CSV_IS_EITHER : QDP_CSV_IS_ROW;
}

qdp_csv_verdict qdp_csv_judge_first_line(const qdp_csv_body *body, int record) {
    const qdp_csv_sampled *line = &body->sample->records[record];
    if (!qdp_csv_fits(body->sample, line)) return QDP_CSV_IS_ROW;
    const qdp_csv_tally t = qdp_csv_tally_of(body, &line->record);
    if (t.texts > 0) {
        const bool has_names = t.texts > t.numbers || (counts_up(&t) && t.numbers > 2);
        return has_names ? QDP_CSV_IS_HEADER : QDP_CSV_IS_EITHER;
    }
    if (has_class_name(body, record)) return QDP_CSV_IS_ROW;
    if (t.numbers == 0) return line->texts > 0 && !t.missing ? QDP_CSV_IS_HEADER : QDP_CSV_IS_ROW;
    if (body->rows == 0) return QDP_CSV_IS_ROW;
    if (qdp_csv_is_default_header(body, record)) return QDP_CSV_IS_HEADER;
    /* A simulation starts from round numbers, but seldom from a long or an unbroken count. */
    const bool is_count = t.longest_count >= TELLING_COUNT || (t.from_zero && counts_up(&t));
    return !is_count && starts_a_curve(body, record) ? QDP_CSV_IS_ROW : judge_numbers(body, &t);
}

bool qdp_csv_stands_out(const qdp_csv_body *body, int record) {
    const qdp_csv_sampled *line = &body->sample->records[record];
    if (body->rows == 0 || !qdp_csv_fits(body->sample, line) || has_class_name(body, record))
        return false;
    const qdp_csv_tally t = qdp_csv_tally_of(body, &line->record);
    return t.numbers > 0 &&
           (first_text_column(body) < body->sample->width || t.over_fractions == t.numbers ||
            (t.from_zero && counts_up(&t)) || judge_numbers(body, &t) != QDP_CSV_IS_ROW);
}

bool qdp_csv_is_default_header(const qdp_csv_body *body, int record) {
    const qdp_csv_cell corner = qdp_csv_cell_at(body->sample, record, 0);
    if (corner.start < corner.end) return false;
    const qdp_csv_tally t = qdp_csv_tally_of(body, &body->sample->records[record].record);
    /* An empty first column of the sheet is no index, so it vouches for no repeated names. */
    const bool joined = t.longest_count > 1 && body->columns[0].filled == body->rows;
    return t.texts == 0 && t.from_zero && (counts_up(&t) || joined);
}
