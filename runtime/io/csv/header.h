/* Finds the header, and any titles above it and units below it. Every line that is skipped on a
 * guess gets a note. Where two readings are about as likely, it fails and asks for an option. */
#pragma once

#include "io/csv/profile.h"

typedef struct {
    qdp_csv_record names; /* `start` is NULL where there is no header */
    bool lacks_first;     /* as R writes it: the row names have no name */
    int first_row;        /* among the sample's records */
} qdp_csv_header;

/* `scratch` has room for a profile of each column. */
qdp_status qdp_csv_find_header(const qdp_csv_sample *sample, const qdp_source_options *options,
                               qdp_csv_profile *scratch, qdp_reader *notes, qdp_csv_header *out,
                               qdp_error *err);
