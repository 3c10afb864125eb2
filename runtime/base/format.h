/* Formats counts and durations for a job's report and its progress bar. */
#pragma once

#include "qdp/base.h"

typedef struct {
    char text[32];
} qdp_short_text;

qdp_short_text qdp_format_count(int64_t count);     /* "1,797" */
qdp_short_text qdp_format_duration(double seconds); /* "4.2 ms", "12.3 s", "2 h 05 min" */
