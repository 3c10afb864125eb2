/* The calls on a sink that only the runtime makes. */
#pragma once

#include "qdp/io.h"

/* Gives a sink that has begun other metadata, which may be NULL and must be no longer. */
qdp_status qdp_sink_replace_meta(qdp_sink *sink, const char *meta, qdp_error *err);
/* From now on the file keeps only the metadata that `buffer` shares with its earlier rows. */
qdp_status qdp_sink_share_meta(qdp_sink *sink, const qdp_buffer *buffer, qdp_error *err);
