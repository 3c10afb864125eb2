/* Limits on what a file may make a reader allocate or do. docs/files.md lists them for users. */
#pragma once

enum {
    QDP_MOST_NPY_HEADER = 1 << 20,
    QDP_MOST_JSON_HEADER = 16 << 20, /* .dlpack metadata, and a safetensors header */
    QDP_MOST_JSON_VALUES = 1 << 19,
    QDP_MOST_JSON_ROW = 64 << 20, /* of JSON Lines */
    QDP_MOST_JSON_KEYS = 1 << 16, /* in such a row */
    QDP_MOST_PICKLE = 16 << 20,
    QDP_MOST_PICKLE_VALUES = 1 << 20,
    QDP_MOST_NESTING = 32, /* of containers in a pickle or in JSON Lines, and of directories */
    QDP_MOST_ARRAYS = 1 << 16,
    QDP_MOST_KEY = 1024,
    QDP_MOST_FILES = 1 << 20,
    QDP_MOST_CONSTANT = 1 << 20, /* elements that a TensorProto's single value fills */
    QDP_MOST_LABEL = 1 << 16,    /* characters */
    /* Deflate cannot compress by more than 1032 to 1, and comes near that only on one repeated
     * byte. A stream is refused as a compression bomb if it passes both QDP_BOMB_RATIO and
     * QDP_BOMB_BYTES. */
    QDP_DEFLATE_RATIO = 1032,
    QDP_BOMB_RATIO = 1000,
    QDP_BOMB_BYTES = 1 << 30,
};

/* Below this size a double holds every byte count exactly, and no offset overflows. */
#define QDP_MOST_ARRAY_BYTES 0x1p53
