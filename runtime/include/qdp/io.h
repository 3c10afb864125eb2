/* Sources give rows from files or buffers, and sinks write rows to files.
 * A source or a sink has one owner, and serves one thread at a time. */
#ifndef QDP_IO_H
#define QDP_IO_H

#include "qdp/buffer.h"
#include "qdp/options.h"

QDP_BEGIN_API

/* ---- Labels ---- */

typedef enum { QDP_LABELS_INTEGER, QDP_LABELS_REAL, QDP_LABELS_TEXT } qdp_label_kind;

typedef union {
    int64_t integer;
    double real;
    size_t text; /* where a UTF-8 string, ended by a zero, starts in the list's `text` */
} qdp_label;

/* A growing list, empty when zeroed. All its labels are of one kind: adding a real to integers
 * turns them into reals, and adding a text turns all into texts. So does a mixture of reals and
 * integers past 2^53, which reals could not keep apart. */
typedef struct {
    qdp_label_kind kind;
    int64_t count;
    qdp_label *values;
    char *text;
    size_t text_bytes, text_capacity, capacity;
} qdp_labels;

qdp_status qdp_labels_add_integer(qdp_labels *labels, int64_t value, qdp_error *err);
qdp_status qdp_labels_add_real(qdp_labels *labels, double value, qdp_error *err);
qdp_status qdp_labels_add_text(qdp_labels *labels, const char *text, size_t size, qdp_error *err);
/* Adds `count` labels of another list, from its label `first` on. */
qdp_status qdp_labels_add_from(qdp_labels *labels, const qdp_labels *from, int64_t first,
                               int64_t count, qdp_error *err);
void qdp_labels_clear(qdp_labels *labels); /* keeps the memory */
void qdp_labels_free(qdp_labels *labels);  /* leaves an empty list */

/* ---- Sources ---- */

/* A column by its name or, if that is NULL, by its index from 0. Index -1 is the last column. */
typedef struct {
    const char *name;
    int64_t index;
} qdp_column;

typedef enum { QDP_HEADER_GUESS, QDP_HEADER_YES, QDP_HEADER_NO } qdp_header;

/* A zeroed struct gives the defaults, and so does a NULL pointer. A source keeps its own copy. */
typedef struct {
    const char *format;        /* NULL: by the name, else by the first bytes */
    const char *key;           /* the array in an archive */
    const qdp_column *columns; /* the features, in this order; NULL: all but the label */
    int64_t column_count;
    const qdp_column *label; /* a column, or by its name an archive's key */
    const char *label_path;  /* a file of labels; `label` may be NULL if that has one column */
    qdp_header header;
    const char *delimiter; /* NULL: guessed */
    char decimal;          /* '.' or ','; 0: guessed */
    bool skip_given;       /* text: pass over `skip` lines above the table, in place of a guess */
    int64_t skip;
    bool fill_missing; /* an empty cell, a null or a NaN becomes `missing` */
    double missing;
    const char *storage; /* a JSON object of settings for s3:// and gs:// */
    const char *charset; /* of text files, as iconv names it; NULL: the default */
} qdp_source_options;
extern const qdp_option_table qdp_source_option_table;

typedef struct {
    const char *name; /* the path as it was given, for messages */
    const char *format;
    qdp_dtype dtype;
    qdp_shape shape; /* dims[0] is the number of rows, or -1 while it is unknown */
    int64_t width;   /* elements in a row: the product of the later axes, 1 if there is none */
    size_t row_bytes;
    bool labelled;
    const char *label_name;   /* the labels' column or key, or NULL */
    const char *column_names; /* the features' names as a JSON array, or NULL */
    bool random_access;       /* qdp_source_gather works, and a seek costs nothing */
    bool repeatable;          /* it can be read again: not standard input or a pipe */
    int64_t block_rows;       /* if not 0, a read uses one thread for each block of this size */
    const char *meta;         /* the JSON object stored with the data, or NULL */
    const char *notes;        /* what was guessed, a line each, or NULL */
    const char *const *files; /* every file that it reads, the labels' too */
    int64_t file_count;
} qdp_source_info;

typedef struct qdp_source qdp_source;

/* `path` is a file, a directory, a glob, a URI, or "-" for standard input. */
qdp_status qdp_source_open(const char *path, const qdp_source_options *options, qdp_source **out,
                           qdp_error *err);
/* Retains the buffer, which may be on any device. */
qdp_status qdp_source_of_buffer(qdp_buffer *buffer, qdp_source **out, qdp_error *err);
/* A second source over the same data, at its first row. Fails if it is not repeatable. */
qdp_status qdp_source_reopen(const qdp_source *source, qdp_source **out, qdp_error *err);
void qdp_source_close(qdp_source *source);

/* Valid until the source is closed. Reads may fill in the number of rows, and add notes. */
const qdp_source_info *qdp_source_describe(const qdp_source *source);
/* Makes one-dimensional data a single row [1, n]. With several files, each file becomes a row.
 * Other sources stay as they are. */
qdp_status qdp_source_as_one_row(qdp_source *source, qdp_error *err);
/* If the format does not state the number of rows, a second reader goes through the data once. */
qdp_status qdp_source_count_rows(qdp_source *source, int64_t *rows, qdp_error *err);
/* A hash of the options and of each file's name, size and time. For a buffer it is of the values.
 */
qdp_status qdp_source_fingerprint(qdp_source *source, uint64_t *out, qdp_error *err);
/* Whether `path`, under whatever name, is one of the source's files. */
bool qdp_source_reads(const qdp_source *source, const char *path);

/* Reads the next rows, compact, into `most * row_bytes` of host memory, and adds their labels to
 * `labels` unless that is NULL. `*count` is below `most` only at the end. */
qdp_status qdp_source_read(qdp_source *source, int64_t most, void *into, qdp_labels *labels,
                           int64_t *count, qdp_error *err);
/* Sets the next row; past the end, reads give none. Without random access the rows between are
 * skipped, and going back opens the data again. */
qdp_status qdp_source_seek(qdp_source *source, int64_t row, qdp_error *err);
int64_t qdp_source_position(const qdp_source *source);
/* Reads the listed rows, in the order given. It leaves the position alone. */
qdp_status qdp_source_gather(qdp_source *source, const int64_t *rows, int64_t count, void *into,
                             qdp_labels *labels, qdp_error *err);
/* Up to `most` next rows (-1: all that are left) in a new, writable host buffer that has the
 * source's shape, dtype and metadata. At the end the buffer has no rows. */
qdp_status qdp_source_load(qdp_source *source, int64_t most, qdp_labels *labels, qdp_buffer **out,
                           qdp_error *err);

/* A JSON object that describes the data, which the caller frees. `verify` reads every byte first,
 * and checks the checksums of the formats that have them. */
qdp_status qdp_inspect(const char *path, const qdp_source_options *options, bool verify,
                       char **json, qdp_error *err);

/* ---- Sinks ---- */

typedef struct {
    qdp_dtype dtype;
    qdp_shape shape;  /* dims[0] is the number of rows to expect, or -1; the file gets the truth */
    const char *meta; /* a JSON object or NULL; formats with no place for it leave it out */
} qdp_sink_layout;

/* How far a sink had come when it was synced. */
typedef struct {
    int64_t rows;
    uint64_t bytes; /* after the header */
    uint32_t crc;   /* of those bytes */
} qdp_sink_mark;

typedef struct qdp_sink qdp_sink;

/* Rows go to PATH.partial, which is locked from here on: a second sink for the path is refused.
 * `format` NULL goes by the name. Nothing is written or lost before qdp_sink_begin. */
qdp_status qdp_sink_open(const char *path, const char *format, qdp_sink **out, qdp_error *err);
/* Once, before the first row. Refuses a layout that the format or the disk cannot hold.
 * With `from` it keeps an earlier sink's rows up to that mark, and fails with QDP_EDATA if they are
 * gone or changed; it may then be called again without. */
qdp_status qdp_sink_begin(qdp_sink *sink, const qdp_sink_layout *layout, const qdp_sink_mark *from,
                          qdp_error *err);
/* Compact rows in host memory, which may be reused when the call returns. */
qdp_status qdp_sink_append(qdp_sink *sink, const void *rows, int64_t count, qdp_error *err);
/* The same for `count` elements, which may begin and end inside a row. */
qdp_status qdp_sink_append_elements(qdp_sink *sink, const void *elements, int64_t count,
                                    qdp_error *err);
/* A buffer on any device, in chunks; it waits, and raises a deferred bad row. Begins the sink with
 * the buffer's layout if need be, and else refuses another dtype or row shape. */
qdp_status qdp_sink_append_buffer(qdp_sink *sink, qdp_buffer *buffer, qdp_error *err);
int64_t qdp_sink_rows(const qdp_sink *sink);
/* The mark so far, taken between rows. It can be resumed from after any later sync. */
qdp_sink_mark qdp_sink_tell(const qdp_sink *sink);
/* Makes the rows so far survive a crash, and gives their mark unless `mark` is NULL. From now on
 * PATH.partial outlives the sink. */
qdp_status qdp_sink_sync(qdp_sink *sink, qdp_sink_mark *mark, qdp_error *err);
/* Completes the file, syncs it and renames it to its path. An earlier file is intact till then. */
qdp_status qdp_sink_commit(qdp_sink *sink, qdp_error *err);
/* Makes qdp_sink_close remove PATH.partial even though it holds synced rows. */
void qdp_sink_discard(qdp_sink *sink);
/* Without a commit it removes PATH.partial, unless that holds synced rows. */
void qdp_sink_close(qdp_sink *sink);

/* From now on, refuses every output of this process that would overwrite the file. qdp calls this
 * for each script, YAML job, and Lua file of a map or an encoding that it runs. */
qdp_status qdp_protect_file(const char *path, qdp_error *err);

/* A whole buffer to a file, through a sink. */
qdp_status qdp_save(const char *path, const char *format, qdp_buffer *buffer, qdp_error *err);

QDP_END_API
#endif
