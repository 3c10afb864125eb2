/* What a file format implements to be read. formats.c lists them. */
#ifndef QDP_IO_READER_H
#define QDP_IO_READER_H

#include "base/printable.h"
#include "io/bytes/bytes.h"
#include "qdp/io.h"

QDP_BEGIN_C

typedef struct qdp_reader qdp_reader;

/* The rows that one read asks for. */
typedef struct {
    int64_t first;          /* the reader's `position`, unless it has random access */
    int64_t count;          /* at least 1, and within the number of rows if that is known */
    const int64_t *indices; /* with random access only: these rows, in place of `first` on */
    void *into;
    qdp_labels *labels; /* a labelled reader adds to it, unless it is NULL */
    /* Only for a verbatim reader, and without `indices`: `into` is memory of this work's device. */
    struct qdp_work *upload;
} qdp_read;

typedef struct {
    /* Gives at least one row, or none at the end. After a failure it is not called again. */
    qdp_status (*read)(qdp_reader *reader, const qdp_read *rows, int64_t *count, qdp_error *err);
    /* Optional: passes over up to `rows` rows more cheaply than reading; the rest are read. */
    qdp_status (*skip)(qdp_reader *reader, int64_t rows, int64_t *skipped, qdp_error *err);
    void (*close)(qdp_reader *reader); /* frees the struct too, but not its strings */
} qdp_reader_ops;

/* The first member of each format's own struct, which starts zeroed. */
struct qdp_reader {
    const qdp_reader_ops *ops;
    qdp_dtype dtype;
    qdp_shape shape; /* dims[0] is the number of rows, or -1 */
    bool labelled;
    bool random_access;
    bool verbatim;      /* its rows lie in local files or memory just as they are given out */
    bool strings;       /* a row is a string padded with zeros: uint8 bytes or uint32 code points */
    int64_t block_rows; /* see qdp_source_info */
    int64_t file_rows;  /* of a reader of several files: the rows of each, or -1 if they differ */
    const char *path;   /* if set, qdp_reader_read puts it before messages */
    char *label_name, *column_names, *meta; /* from malloc, or NULL; see qdp_source_info */
    qdp_names notes;  /* what was guessed; a wrapping reader or the source takes them over */
    int64_t position; /* the next row; kept by qdp_reader_read */
};

/* All that it points to outlives the reader. */
typedef struct {
    const char *path;
    qdp_bytes *bytes; /* at its start, with any gzip undone */
    /* `label_path` is NULL, and `label` is set only if the labels are in this file. */
    const qdp_source_options *options;
    /* Tables only: give rows of no features, labelled by `label` or else by the only column. */
    bool labels_only;
    bool verify; /* also check what is too slow to check in every read */
} qdp_open_request;

/* A file of named arrays. It is the first member of the format's own struct. */
typedef struct qdp_archive qdp_archive;
struct qdp_archive {
    qdp_names keys;
    /* The reader may outlive the archive. */
    qdp_status (*open)(qdp_archive *archive, int64_t index, qdp_reader **out, qdp_error *err);
    void (*close)(qdp_archive *archive); /* frees the struct too, but not `keys` */
};

typedef enum {
    QDP_HOLDS_ARRAY,   /* `columns`, `label` and `missing` are applied for it */
    QDP_HOLDS_ARCHIVE, /* the same, and `key` or a named label chooses among its arrays */
    QDP_HOLDS_TABLE,   /* it applies `key`, `columns`, `label` and `missing` itself */
} qdp_holds;

typedef struct {
    const char *name;       /* as the option `format` gives it */
    const char *extensions; /* such as ".pt .pth"; case and a last ".gz" are ignored */
    qdp_holds holds;
    bool text;       /* takes the options of text files; tried when nothing else fits */
    bool needs_seek; /* a pipe or gzip is first copied to a temporary file */
    /* Optional: whether a file that starts with these (up to 512) bytes is surely of this format.
     */
    bool (*recognises)(const uint8_t *start, size_t size);
    qdp_status (*open)(const qdp_open_request *request, qdp_reader **out, qdp_error *err);
    /* In place of `open`, for QDP_HOLDS_ARCHIVE. */
    qdp_status (*open_archive)(const qdp_open_request *request, qdp_archive **out, qdp_error *err);
} qdp_format;

/* Adds a line to the reader's notes on what was guessed. */
qdp_status qdp_reader_note(qdp_reader *reader, qdp_error *err, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Moves the notes of `from` to the reader, each after "<prefix>: " unless `prefix` is NULL. */
qdp_status qdp_reader_take_notes(qdp_reader *reader, qdp_reader *from, const char *prefix,
                                 qdp_error *err);
int64_t qdp_reader_width(const qdp_reader *reader);
size_t qdp_reader_row_bytes(const qdp_reader *reader);
/* Reads all the rows asked for, or up to the end. Without random access `first` may lie ahead of
 * the position. At the end it fills in the number of rows. */
qdp_status qdp_reader_read(qdp_reader *reader, const qdp_read *rows, int64_t *count,
                           qdp_error *err);
/* Reads all rows, a block at a time, and shows each block to `visit` unless that is NULL. */
qdp_status qdp_reader_scan(qdp_reader *reader, void (*visit)(void *, const void *, size_t),
                           void *context, qdp_error *err);
void qdp_reader_close(qdp_reader *reader);    /* accepts NULL */
void qdp_archive_close(qdp_archive *archive); /* likewise */
/* Starts a reader that wraps another: it takes over the inner one's description and strings. */
void qdp_reader_wrap(qdp_reader *outer, const qdp_reader_ops *ops, qdp_reader *inner);
/* After each read it takes over what the inner one has learnt: the number of rows, and new notes.
 */
qdp_status qdp_reader_follow(qdp_reader *outer, qdp_reader *inner, qdp_error *err);
/* The `skip` of a reader whose reads pass `first` on to another, which does the skipping. */
qdp_status qdp_reader_skip_later(qdp_reader *reader, int64_t rows, int64_t *skipped,
                                 qdp_error *err);

QDP_END_C
#endif
