/* Lists the file formats, and finds the one to read or write a file in. */
#pragma once

#include "io/reader.h"
#include "io/writer.h"

extern const qdp_format qdp_format_arff, qdp_format_arrow, qdp_format_csv, qdp_format_dlpack,
    qdp_format_idx, qdp_format_jsonl, qdp_format_npy, qdp_format_npz, qdp_format_parquet,
    qdp_format_safetensors, qdp_format_tensorproto, qdp_format_torch, qdp_format_zip;
extern const qdp_output_format qdp_output_csv, qdp_output_dlpack, qdp_output_npy,
    qdp_output_safetensors, qdp_output_tsv;

/* Finds a format by its name, or by one of its extensions without the dot. */
qdp_status qdp_format_named(const char *name, const qdp_format **out, qdp_error *err);
/* Goes by the extension alone, and returns NULL if no format has it. */
const qdp_format *qdp_format_of_path(const char *path);
/* Goes by the extension, unless the first bytes show another format. CSV is the last resort.
 * A `member` of an archive has a name, but no path of its own on the disk. */
qdp_status qdp_format_of_file(const char *path, bool member, qdp_bytes *bytes,
                              const qdp_format **out, qdp_error *err);
/* Goes by `name`, or by the extension if `name` is NULL. */
qdp_status qdp_output_format_for(const char *path, const char *name, const qdp_output_format **out,
                                 qdp_error *err);
