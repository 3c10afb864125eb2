/* The file OUTPUT.checkpoint, which says which job wrote the output, and how far that job had come
 * when its files were last synced. */
#pragma once

#include "job/setup.h"

/* Added to the checkpoint's path, this names the file of its bad rows. */
#define QDP_BAD_ROWS_SUFFIX ".bad"

enum { QDP_MOST_JOB_OPTIONS = 32 };

/* A trait is one thing that an output's bytes depend on. A job's identity holds a hash of each.
 * The version comes first, since another version may hash all the others differently. */
typedef enum {
    QDP_TRAIT_VERSION,
    QDP_TRAIT_INPUT,
    QDP_TRAIT_ENCODER,
    QDP_TRAIT_SCALER,
    QDP_TRAIT_MAP,
    QDP_TRAIT_KERNEL,
    QDP_TRAIT_OPTIONS, /* from here on, one for each row of the table of a job's options */
    QDP_TRAIT_BATCH = QDP_TRAIT_OPTIONS + QDP_MOST_JOB_OPTIONS,
    QDP_SHARED_TRAITS, /* those before this are the same in every shard of a set */
    QDP_TRAIT_DEVICE = QDP_SHARED_TRAITS,
    QDP_TRAIT_LABELS,
    QDP_TRAIT_COUNT
} qdp_trait;

typedef struct {
    uint64_t traits[QDP_TRAIT_COUNT];
} qdp_identity;

/* Sets the traits of the encoder, the version and the device. */
void qdp_identify_encoder(const qdp_encoder *encoder, qdp_identity *out);
/* The setup's source must be repeatable, and its scaler fitted. */
qdp_status qdp_identify(const qdp_setup *setup, const qdp_job *job, qdp_identity *out,
                        qdp_error *err);

/* Empty when zeroed. */
typedef struct {
    qdp_identity identity;
    const char *map_variables; /* borrowed from the job */
    int64_t rows;              /* of the shard */
    int64_t batch;
    qdp_dtype dtype; /* the output's layout */
    qdp_shape shape;
    char *meta;        /* that the output began with */
    char *mapped_meta; /* what all of a map's results share, or NULL */
    bool mixed_meta;   /* they differ, so `meta` no longer describes them */
    qdp_sink_mark output, labels;
    /* The bad rows have a file of their own, which only grows, and the checkpoint holds its mark.
     */
    qdp_sink_mark bad_row_file;
    int64_t *bad_rows;
    int64_t bad_row_count;
} qdp_checkpoint;

void qdp_checkpoint_free(qdp_checkpoint *checkpoint);

qdp_status qdp_checkpoint_save(const qdp_checkpoint *checkpoint, const char *path, qdp_error *err);
/* Also removes its bad rows, and the partial file that a kill during a save leaves. */
void qdp_checkpoint_remove(const char *path);
/* Fills in a checkpoint that has only its identity and its map's variables so far, and refuses
 * the file of another job. With no file it stays at row 0. */
qdp_status qdp_checkpoint_load(qdp_checkpoint *checkpoint, const char *path, qdp_error *err);

/* The path of a shard's checkpoint, which the caller frees; NULL when out of memory. */
char *qdp_checkpoint_path(qdp_shard shard, const char *output);
/* Refuses where `output` has a checkpoint from a run with another number of shards. */
qdp_status qdp_checkpoint_check_shards(qdp_shard shard, const char *output, qdp_error *err);
