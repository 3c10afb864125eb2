/* Finds the format of a file, to read or to write. */
#ifndef QDP_IO_FORMATS_H
#define QDP_IO_FORMATS_H

#include "io/reader.h"
#include "io/writer.h"

extern const qdp_format qdp_format_arrow, qdp_format_csv, qdp_format_dlpack, qdp_format_idx,
    qdp_format_npy, qdp_format_npz, qdp_format_parquet, qdp_format_safetensors,
    qdp_format_tensorproto, qdp_format_torch;
extern const qdp_output_format qdp_output_csv, qdp_output_dlpack, qdp_output_npy,
    qdp_output_safetensors, qdp_output_tsv;

/* By its name, or by one of its extensions without the dot. */
qdp_status qdp_format_named(const char *name, const qdp_format **out, qdp_error *err);
/* By the extension alone; NULL if no format has it. */
const qdp_format *qdp_format_of_path(const char *path);
/* By the extension, unless the first bytes say otherwise. */
qdp_status qdp_format_of_file(const char *path, qdp_bytes *bytes, const qdp_format **out,
                              qdp_error *err);
/* By `name` or, where that is NULL, by the extension. */
qdp_status qdp_output_format_for(const char *path, const char *name, const qdp_output_format **out,
                                 qdp_error *err);

#endif
