#include "io/csv/profile.h"

#include <float.h>
#include <math.h>
#include <string.h>

static void add_cell(qdp_csv_profile *column, const qdp_csv_cell *cell, int row) {
    double value;
    int64_t integer;
    const qdp_csv_kind kind = qdp_csv_value(cell, (qdp_csv_notation){0}, &value);
    column->filled += kind != QDP_CSV_EMPTY;
    column->texts += kind == QDP_CSV_TEXT;
    if (kind != QDP_CSV_NUMBER) return;
    const float rounded = (float)fmax(-FLT_MAX, fmin(value, FLT_MAX));
    if (column->numbers == 0 || rounded < column->least) column->least = rounded;
    if (column->numbers == 0 || rounded > column->most) column->most = rounded;
    column->numbers++;
    column->names += qdp_csv_is_name(cell);
    if (!qdp_csv_integer(cell, &integer)) return;
    column->integers++;
    for (int base = 0; base < 2; base++) column->from[base] += integer == row + base;
}

int qdp_csv_profile_columns(const qdp_csv_sample *sample, int first, qdp_csv_profile *columns) {
    memset(columns, 0, (size_t)sample->width * sizeof *columns);
    int rows = 0;
    for (int i = first; i < sample->count; i++) {
        if (!qdp_csv_fits(sample, &sample->records[i])) continue;
        qdp_csv_cursor cursor = qdp_csv_cells_of(&sample->records[i].record, sample->delimiter);
        qdp_csv_cell cell;
        for (int64_t c = 0; c < sample->width && qdp_csv_next_cell(&cursor, &cell); c++)
            add_cell(&columns[c], &cell, rows);
        rows++;
    }
    return rows;
}

qdp_csv_cell qdp_csv_cell_at(const qdp_csv_sample *sample, int record, int64_t column) {
    qdp_csv_cursor cursor = qdp_csv_cells_of(&sample->records[record].record, sample->delimiter);
    qdp_csv_cell cell = {cursor.end, cursor.end, .quoted = false};
    for (int64_t c = 0; c <= column && qdp_csv_next_cell(&cursor, &cell); c++) continue;
    return cell;
}
