/* Writes the two forms of a label file, .csv and .npy. Numbers arrive here as text too. */
#pragma once

#include <stdio.h>

#include "io/outfile.h"

/* Writes one line of a CSV file, in such a way that no spreadsheet takes it for a formula. */
void qdp_put_label_line(FILE *stream, const char *text);

/* A .npy file's dtype is known only after the last label, so the labels go to a temporary file
 * first, the spool. */
void qdp_put_spooled_label(FILE *stream, qdp_label_kind kind, const char *text);
/* Writes the spooled labels as int64, float64 or NumPy's strings, and commits `npy`. */
qdp_status qdp_unspool_labels(qdp_outfile *spool, qdp_outfile *npy, qdp_error *err);
