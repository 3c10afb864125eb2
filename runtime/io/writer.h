/* The interface that a file format implements to be written. formats.h lists the formats. */
#pragma once

#include "io/outfile.h"

typedef struct {
    const char *name;
    const char *extensions;
    /* Makes the bytes before the first row, from malloc, or refuses the layout. It is called at the
     * start with no rows and at the end with all of them, and must give the same size both
     * times. The second time, *size holds that size on entry, and the metadata may be shorter. */
    qdp_status (*header)(const qdp_sink_layout *layout, qdp_sink_mark body, void **header,
                         size_t *size, qdp_error *err);
    /* Writes `count` elements, the first of which is in `column` of its row. It is NULL if they are
     * stored just as they lie in memory. */
    qdp_status (*append)(qdp_outfile *file, const qdp_sink_layout *layout, const void *elements,
                         int64_t column, int64_t count, char delimiter, qdp_error *err);
    char delimiter; /* of a text format, for `append` */
} qdp_output_format;
