/* libqdp: classical data to quantum state vectors, on a GPU or the CPU.
 *
 * Conventions of every header below:
 *   - A call that can fail returns a qdp_status and writes the cause to `err`. On failure its
 *     results are untouched.
 *   - Handles are reference counted and may be released in any order, from any thread.
 *     Every release accepts NULL.
 *   - Rows, columns and qubits count from 0. Messages count rows and columns from 1.
 *   - With a `stream` a call only enqueues. With NULL it returns when the result is ready. */
#ifndef QDP_H
#define QDP_H

#include "qdp/array.h"
#include "qdp/base.h"
#include "qdp/buffer.h"
#include "qdp/columns.h"
#include "qdp/device.h"
#include "qdp/display.h"
#include "qdp/encoder.h"
#include "qdp/exchange.h"
#include "qdp/floor.h"
#include "qdp/gradient.h"
#include "qdp/gram_job.h"
#include "qdp/io.h"
#include "qdp/label_sink.h"
#include "qdp/measure.h"
#include "qdp/operations.h"
#include "qdp/options.h"
#include "qdp/pipeline.h"
#include "qdp/plan.h"
#include "qdp/recipe.h"
#include "qdp/scaler.h"
#include "qdp/script.h"
#include "qdp/shard.h"
#include "qdp/trace.h"

#endif
