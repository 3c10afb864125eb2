/* A window that moves over a text file, and grows only to hold a long line.
 *
 * A file in UTF-16 or in a named `charset` is converted to UTF-8 on the way in. Any other passes as
 * it is, which costs nothing, and qdp_csv_text converts the few cells that are kept as text. */
#pragma once

#include "base/text.h"
#include "io/bytes/bytes.h"
#include "io/csv/records.h"

enum { QDP_CSV_MOST_LINE_BYTES = 64 << 20 };

typedef struct {
    qdp_csv_scanner scanner; /* the text that is not used up yet */
    qdp_bytes *bytes;        /* borrowed */
    const char *charset;
    qdp_converter converter; /* closed where the bytes pass as they are */
    bool undecodable;        /* the last advance failed on bytes that are not in `charset` */
    char *text;
    size_t capacity;
} qdp_csv_window;

/* `*window` starts zeroed, and is closed even after a failure. At first it shows nothing.
 * A NULL `charset` means the default. */
qdp_status qdp_csv_window_open(qdp_csv_window *window, qdp_bytes *bytes, const char *charset,
                               qdp_error *err);
/* Moves the scanner's unused text to a new address, and adds about `size` bytes after it, or as
 * many as it kept if that is more. It fails if the unused text is longer than a line may be. */
qdp_status qdp_csv_window_advance(qdp_csv_window *window, size_t size, qdp_error *err);
void qdp_csv_window_close(qdp_csv_window *window);
