/* The two forms of a label file. Both take each label as text, which the sink makes of numbers. */
#ifndef QDP_IO_LABELS_FILE_FORMS_H
#define QDP_IO_LABELS_FILE_FORMS_H

#include <stdio.h>

#include "io/outfile.h"

/* One line of a CSV file, such that no spreadsheet takes it for a formula. */
void qdp_put_label_line(FILE *stream, const char *text);

/* The dtype of a .npy file is known only after the last label, so the labels go to a spool first.
 */
void qdp_put_spooled_label(FILE *stream, qdp_label_kind kind, const char *text);
/* Writes the spooled labels as int64, float64 or NumPy's strings, and commits `npy`. */
qdp_status qdp_unspool_labels(qdp_outfile *spool, qdp_outfile *npy, qdp_error *err);

#endif
