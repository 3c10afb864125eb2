/* Parses floats with fast_float, and formats them. Both round correctly and ignore the locale. */
#pragma once

#include "base/common.h"
#include "io/csv/records.h"

QDP_BEGIN_C

/* True if all of [start, end) is one number. */
bool qdp_csv_parse_float(const char *start, const char *end, char decimal, double *out);

/* The reader's inner loop. It parses up to `count` cells, stops at the first that is NaN or not a
 * bare number, and returns how many it parsed. `decimal` must differ from the delimiter. */
int64_t qdp_csv_parse_floats(qdp_csv_cursor *cursor, char decimal, int64_t count, double *out);

enum { QDP_CSV_MOST_NUMBER_BYTES = 32 };
/* Writes the fewest digits that give the value back, as a float if `single`. Returns their end. */
char *qdp_csv_format_float(double value, bool single, char *out);

QDP_END_C
