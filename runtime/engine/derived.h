/* Computes a plan's derived features ahead of the kernel that reads them. The rows go through in
 * parts, so that the scratch is bounded. */
#pragma once

#include "engine/encoder.h"

/* Sets encoder->derivation, if the plan has derived features. */
qdp_status qdp_upload_derivation(qdp_encoder *encoder, qdp_error *err);

/* The scratch for a batch of `rows`, a multiple of 256 bytes. It is 0 with no derived features. */
size_t qdp_derived_bytes(const qdp_encoder *encoder, int64_t rows);

/* Enqueues the next part of `in`, from row `first` on, and describes it in `out`. That has the
 * width of `in`, so that a kernel checks only the user's own features. The derived ones lie in the
 * columns past it. The next call overwrites the scratch, so launch the part's kernel before it. */
qdp_status qdp_derive_rows(qdp_work *work, const qdp_encoder *encoder, const qdp_rows *in,
                           int64_t first, void *scratch, qdp_rows *out, qdp_error *err);
