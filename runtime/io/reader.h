/* The interface that a file format implements to be read. formats.h lists the formats. */
#pragma once

#include "base/printable.h"
#include "io/bytes/bytes.h"
#include "qdp/io.h"

typedef struct qdp_reader qdp_reader;

/* The rows that one read asks for. */
typedef struct {
    int64_t first;          /* the reader's `position`, unless it has random access */
    int64_t count;          /* at least 1, and within the number of rows if that is known */
    const int64_t *indices; /* with random access only: these rows, in place of `first` on */
    void *into;
    qdp_labels *labels; /* a labelled reader adds to it, unless it is NULL */
    /* If set, `into` is on this work's device. That needs a verbatim reader and no `indices`. */
    struct qdp_work *upload;
} qdp_read;

typedef struct {
    /* Reads at least one row, or none at the end. It is not called again after a failure. */
    qdp_status (*read)(qdp_reader *reader, const qdp_read *rows, int64_t *count, qdp_error *err);
    /* Optional. Skips up to `rows` rows more cheaply than by reading. The caller reads the rest. */
    qdp_status (*skip)(qdp_reader *reader, int64_t rows, int64_t *skipped, qdp_error *err);
    void (*close)(qdp_reader *reader); /* optional; frees what the format's own fields hold */
    bool can_jump; /* `read` takes any later `first`, so no rows need be skipped */
} qdp_reader_ops;

/* Each format's reader has this as the first member of its struct, which starts zeroed. */
struct qdp_reader {
    const qdp_reader_ops *ops;
    qdp_reader *inner; /* the reader that it wraps and owns, or NULL */
    qdp_bytes *bytes;  /* the stream that it retains, or NULL */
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

/* What a format is asked to open. The path and the options' strings outlive the reader. */
typedef struct {
    const char *path;
    qdp_bytes *bytes; /* at its start, with any gzip undone */
    /* `label_path` is NULL, and `label` is set only if the labels are in this file. */
    const qdp_source_options *options;
    /* Asks a table for rows with no features, whose labels are `label` or the only column. */
    bool labels_only;
    bool verify;           /* also check what is too slow to check in every read */
    bool labels_elsewhere; /* the source takes its labels from another file */
} qdp_open_request;

/* A file of named arrays. It is the first member of the format's own struct. */
typedef struct qdp_archive qdp_archive;
struct qdp_archive {
    qdp_names keys;
    /* The reader may outlive the archive. The caller closes *out, even on failure. */
    qdp_status (*open)(qdp_archive *archive, int64_t index, qdp_reader **out, qdp_error *err);
    void (*close)(qdp_archive *archive); /* frees what the format's own fields hold */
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
    bool text; /* takes the options of text files */
    /* Such files often lie beside the data, as its download or its description. A directory is
     * read in this format only if it holds no other. */
    bool secondary;
    bool needs_seek; /* a pipe or gzip is first copied to a temporary file */
    /* Optional. Says whether a file's first bytes, up to 512, prove that it has this format. */
    bool (*recognises)(const uint8_t *start, size_t size);
    /* With both of these, the caller sets *out to NULL first and closes it even on failure. */
    qdp_status (*open)(const qdp_open_request *request, qdp_reader **out, qdp_error *err);
    /* A format that holds an archive has this in place of `open`. */
    qdp_status (*open_archive)(const qdp_open_request *request, qdp_archive **out, qdp_error *err);
} qdp_format;

/* Allocates a format's zeroed struct of `size` bytes, stores it in *out and returns it, or NULL.
 * The reader retains `bytes` unless that is NULL. */
void *qdp_reader_new(size_t size, const qdp_reader_ops *ops, qdp_bytes *bytes, qdp_reader **out);
/* Likewise replaces *reader with a wrapper, which takes over its description and strings. */
void *qdp_reader_wrap(size_t size, const qdp_reader_ops *ops, qdp_reader **reader);
/* Moves the description, strings and notes of `from` to the reader. */
void qdp_reader_take_description(qdp_reader *reader, qdp_reader *from);
/* Adds a note that tells the user of a guess. */
qdp_status qdp_reader_note(qdp_reader *reader, qdp_error *err, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Moves the notes of `from` to the reader, each after "<prefix>: " unless `prefix` is NULL. */
qdp_status qdp_reader_take_notes(qdp_reader *reader, qdp_reader *from, const char *prefix,
                                 qdp_error *err);
int64_t qdp_reader_width(const qdp_reader *reader);
size_t qdp_reader_row_bytes(const qdp_reader *reader);
/* Reads all the rows asked for, or those up to the end, where it fills in the number of rows. If
 * `first` lies ahead of the position of a reader without random access, it skips there. */
qdp_status qdp_reader_read(qdp_reader *reader, const qdp_read *rows, int64_t *count,
                           qdp_error *err);
/* Reads all rows, a block at a time, and shows each block to `visit` unless that is NULL. */
qdp_status qdp_reader_scan(qdp_reader *reader, void (*visit)(void *, const void *, size_t),
                           void *context, qdp_error *err);
void qdp_reader_close(qdp_reader *reader);    /* accepts NULL */
void qdp_archive_close(qdp_archive *archive); /* likewise */
/* Reads from the inner reader, and takes over its row count and its new notes. */
qdp_status qdp_reader_read_inner(qdp_reader *outer, const qdp_read *rows, int64_t *count,
                                 qdp_error *err);
