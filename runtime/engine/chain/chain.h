/* The chain engine: a state is a matrix product along its qubits, and is never written out.
 * docs/chain-engine.md explains the method.
 *
 * It runs an encoder of its own, whose plan has only the chain's angles and folds. Where the states
 * may fit in memory too, that encoder is the `chain` of the one that the caller has. */
#pragma once

#include "circuit/chain.h"
#include "engine/encoder.h"
#include "engine/measure/question.h"

/* The sweep as the encoder's device sees it, in a precision that keeps an error below `tolerance`.
 * With 0 that is the bound of the encoder's dtype. */
qdp_sweep qdp_sweep_of(const qdp_encoder *chain, qdp_sweep_kind kind, double tolerance);
double qdp_chain_table_bytes(const qdp_sweep *sweep); /* of one row */
/* Enqueues the tables of these rows, up to the end of their last group. */
qdp_status qdp_fill_chain_tables(qdp_work *work, const qdp_encoder *chain, const qdp_sweep *sweep,
                                 const qdp_rows *in, qdp_row_report report, void *tables,
                                 qdp_error *err);
/* Enqueues a script. The caller sets the sweep, the script, the tables, the rows and where results
 * go. */
qdp_status qdp_run_chain_script(qdp_work *work, const qdp_encoder *chain,
                                qdp_chain_script_args args, qdp_error *err);

/* ---- Overlaps ---- */

qdp_status qdp_plan_by_chain(qdp_overlaps *overlaps, qdp_error *err);
/* The binary logarithms of the overlaps of a few rows, computed on the host from their operands.
 * They are NaN for bad rows and for orthogonal states. */
qdp_status qdp_chain_logarithms(const qdp_overlaps *overlaps, const void *a, int64_t rows,
                                const void *b, int64_t columns, double *out, qdp_error *err);

/* ---- Measurements ---- */

enum { QDP_MOST_CHAIN_MARGINAL_QUBITS = 20 };

/* Gives a question of words or of probabilities its `script`. */
qdp_status qdp_write_script(qdp_question *question, const qdp_encoder *chain, qdp_error *err);
double qdp_chain_row_scratch(const qdp_question *question, const qdp_encoder *chain);
/* Like the calls of answers.h. */
qdp_status qdp_answer_by_chain(qdp_work *work, const qdp_encoder *chain,
                               const qdp_encode_args *rows, const qdp_question *question, void *out,
                               qdp_error *err);
