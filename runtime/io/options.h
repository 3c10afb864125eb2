/* What a source asks of the table of its options, qdp_source_option_table. */
#pragma once

#include "base/options.h"
#include "qdp/io.h"

/* The name of an option that is set and that only text formats take, or NULL. */
const char *qdp_text_only_option(const qdp_source_options *options);
