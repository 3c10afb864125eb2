/* The operands of QDP_INNER_UNWRITTEN. */
#pragma once

#include "engine/gram/overlaps.h"

/* Gives the parts of the inner products of the rows' states with `state`, as [rows, parts]. */
qdp_status qdp_multiply_unwritten(const qdp_overlaps *overlaps, qdp_buffer *rows, qdp_buffer *state,
                                  const qdp_encode_options *options, qdp_buffer **out,
                                  qdp_error *err);
