/* The option types that read a measurement. */
#pragma once

#include "base/options.h"

/* A `const qdp_measurement *`: "bloch", "probabilities", or a table with the one key `expectation`
 * or `probabilities`. */
extern const qdp_option_type qdp_measure_option;
