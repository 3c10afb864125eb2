/* One machine for each pair of classes, and their votes. */
#include "model/svm.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/threads.h"
#include "model/libsvm.h"

/* The rows are sorted by class, so that a pair reads two runs of each row. A row's index in that
 * order is called its place. */
struct qdp_svm {
    int32_t rows, classes;
    int32_t *row_at;    /* for each place */
    int32_t *start;     /* the first place of each class, and then the number of rows */
    double *weights;    /* [classes, rows]: of each place, in its class's machine against a class */
    double *intercepts; /* [classes, classes] */
};

void qdp_svm_free(qdp_svm *svm) {
    if (!svm) return;
    free(svm->row_at), free(svm->start), free(svm->weights), free(svm->intercepts);
    free(svm);
}

/* An untrained classifier, or NULL if memory is short. */
static qdp_svm *new_svm(const qdp_svm_labels *labels) {
    const size_t rows = (size_t)labels->rows, classes = (size_t)labels->classes;
    qdp_svm *svm = malloc(sizeof *svm);
    if (!svm) return NULL;
    *svm = (qdp_svm){labels->rows,
                     labels->classes,
                     calloc(rows, sizeof(int32_t)),
                     calloc(classes + 1, sizeof(int32_t)),
                     calloc(classes * rows, sizeof(double)),
                     calloc(classes * classes, sizeof(double))};
    if (!svm->row_at || !svm->start || !svm->weights || !svm->intercepts) {
        qdp_svm_free(svm);
        return NULL;
    }
    for (size_t row = 0; row < rows; row++) svm->start[labels->class_of[row]]++;
    for (size_t c = 0; c < classes; c++) svm->start[c + 1] += svm->start[c];
    for (int32_t row = labels->rows - 1; row >= 0; row--)
        svm->row_at[--svm->start[labels->class_of[row]]] = row;
    return svm;
}

static inline double entry(const qdp_layout *gram, int64_t row, int64_t column) {
    const int64_t at = row * gram->shape.dims[1] + column;
    return gram->dtype == QDP_FLOAT32 ? ((const float *)gram->data)[at]
                                      : ((const double *)gram->data)[at];
}

static int32_t most_voted(const _Atomic int32_t *votes, int32_t classes) {
    int32_t best = 0;
    for (int32_t c = 1; c < classes; c++)
        if (votes[c] > votes[best]) best = c;
    return best;
}

/* ---- Training ---- */

typedef struct {
    qdp_svm *svm;
    const qdp_layout *gram;
    const qdp_svm_validation *plan; /* a plain training has one fold, which holds out no row */
    struct svm_node *nodes;         /* [rows, 1 + rows]: the matrix, by places */
    _Atomic int32_t *votes;         /* [settings, rows, classes], or NULL for a plain training */
    atomic_bool failed;
    qdp_status status; /* the first thread to fail writes these two */
    qdp_error error;
} training;

/* The machine for two classes, on the rows outside one fold. */
typedef struct {
    int32_t pair[2], fold, setting;
    qdp_binary_problem problem;
    double *weights, intercept;
} machine;

static struct svm_node *nodes_at(const training *t, int64_t place) {
    return t->nodes + place * (t->svm->rows + 1);
}

static int32_t place_of(const struct svm_node *nodes) { return (int32_t)nodes->value - 1; }

static int32_t fold_at(const training *t, int32_t place) {
    return t->plan->fold_of ? t->plan->fold_of[t->svm->row_at[place]] : -1;
}

static void fill_nodes(void *context, int64_t place, int slot) {
    (void)slot;
    const training *t = context;
    const int32_t *row_at = t->svm->row_at;
    struct svm_node *nodes = nodes_at(t, place);
    nodes[0] = (struct svm_node){0, (double)place + 1};
    for (int32_t k = 0; k < t->svm->rows; k++)
        nodes[k + 1] = (struct svm_node){k + 1, entry(t->gram, row_at[place], row_at[k])};
}

static void keep_weights(const training *t, const machine *m) {
    qdp_svm *svm = t->svm;
    for (int i = 0; i < m->problem.count; i++) {
        const int64_t against = m->pair[i < m->problem.positive];
        svm->weights[against * svm->rows + place_of(m->problem.rows[i])] = m->weights[i];
    }
    svm->intercepts[(int64_t)m->pair[0] * svm->classes + m->pair[1]] = m->intercept;
}

static void vote_on_fold(const training *t, machine *m) {
    int supports = 0;
    for (int i = 0; i < m->problem.count; i++) {
        if (m->weights[i] == 0) continue;
        m->weights[supports] = m->weights[i];
        m->problem.rows[supports++] = m->problem.rows[i];
    }
    const qdp_svm *svm = t->svm;
    for (int32_t place = 0; place < svm->rows; place++) {
        if (fold_at(t, place) != m->fold) continue;
        const struct svm_node *values = nodes_at(t, place) + 1;
        double sum = 0;
        for (int i = 0; i < supports; i++)
            sum += m->weights[i] * values[place_of(m->problem.rows[i])].value;
        const int64_t voter = (int64_t)m->setting * svm->rows + svm->row_at[place];
        t->votes[voter * svm->classes + m->pair[sum + m->intercept > 0 ? 0 : 1]]++;
    }
}

static qdp_status solve_machine(const training *t, machine *m, qdp_error *err) {
    QDP_TRY(qdp_check_interrupt(err));
    qdp_binary_problem *problem = &m->problem;
    for (int side = 0; side < 2; side++) {
        problem->positive = problem->count;
        const int32_t *start = t->svm->start + m->pair[side];
        for (int32_t place = start[0]; place < start[1]; place++)
            if (fold_at(t, place) != m->fold) problem->rows[problem->count++] = nodes_at(t, place);
    }
    if (problem->positive > 0 && problem->positive < problem->count) {
        QDP_TRY(qdp_libsvm_solve(problem, m->weights, &m->intercept, err));
    } else { /* a class that lies wholly in the fold loses every vote against one that does not */
        m->intercept = problem->positive > 0 ? 1 : -1;
        problem->count = 0;
    }
    if (t->votes) vote_on_fold(t, m);
    else keep_weights(t, m);
    return QDP_OK;
}

static void train_machine(void *context, int64_t index, int slot) {
    (void)slot;
    training *t = context;
    const int32_t classes = t->svm->classes, folds = t->plan->folds, settings = t->plan->settings;
    const int64_t pair = index / settings / folds;
    machine m = {.pair = {(int32_t)(pair / classes), (int32_t)(pair % classes)},
                 .fold = (int32_t)(index / settings % folds),
                 .setting = (int32_t)(index % settings)};
    if (m.pair[0] >= m.pair[1] || t->failed) return;
    size_t size = 0;
    for (int side = 0; side < 2; side++)
        size += (size_t)(t->svm->start[m.pair[side] + 1] - t->svm->start[m.pair[side]]);
    m.problem.C = t->plan->C[m.setting];
    m.problem.rows = (struct svm_node **)malloc(size * sizeof(struct svm_node *));
    m.weights = malloc(size * sizeof(double));
    qdp_error error;
    const qdp_status status =
        m.problem.rows && m.weights ? solve_machine(t, &m, &error) : qdp_no_host_memory(&error);
    free((void *)m.problem.rows), free(m.weights);
    if (status != QDP_OK && !atomic_exchange(&t->failed, true))
        t->status = status, t->error = error;
}

static qdp_status train_machines(training *t, qdp_buffer *gram, qdp_error *err) {
    _Static_assert(sizeof(struct svm_node) == 16, "a node is as large as a complex128");
    QDP_TRY(qdp_libsvm_load(err));
    QDP_TRY(qdp_buffer_wait(gram, err));
    const int64_t rows = t->svm->rows, classes = t->svm->classes;
    qdp_buffer *nodes = NULL;
    QDP_TRY(qdp_buffer_empty(qdp_cpu(), QDP_COMPLEX128, (qdp_shape){2, {rows, rows + 1}}, false,
                             NULL, &nodes, err));
    t->gram = qdp_buffer_layout(gram);
    t->nodes = qdp_buffer_layout(nodes)->data;
    qdp_parallel_for(rows, fill_nodes, t);
    qdp_parallel_for(classes * classes * t->plan->folds * t->plan->settings, train_machine, t);
    qdp_buffer_release(nodes);
    if (t->failed && err) *err = t->error;
    return t->status;
}

qdp_status qdp_svm_train(qdp_buffer *gram, const qdp_svm_labels *labels, double C, qdp_svm **out,
                         qdp_error *err) {
    const qdp_svm_validation plan = {.folds = 1, .C = &C, .settings = 1};
    training t = {.svm = new_svm(labels), .plan = &plan};
    const qdp_status status = t.svm ? train_machines(&t, gram, err) : qdp_no_host_memory(err);
    if (status == QDP_OK) *out = t.svm;
    else qdp_svm_free(t.svm);
    return status;
}

qdp_status qdp_svm_validate(qdp_buffer *gram, const qdp_svm_labels *labels,
                            const qdp_svm_validation *validation, int32_t *classes,
                            qdp_error *err) {
    const int64_t voters = (int64_t)validation->settings * labels->rows;
    training t = {.svm = new_svm(labels),
                  .plan = validation,
                  .votes = calloc((size_t)(voters * labels->classes), sizeof *t.votes)};
    const qdp_status status =
        t.svm && t.votes ? train_machines(&t, gram, err) : qdp_no_host_memory(err);
    for (int64_t i = 0; t.votes && status == QDP_OK && i < voters; i++)
        classes[i] = most_voted(t.votes + i * labels->classes, labels->classes);
    free((void *)t.votes);
    qdp_svm_free(t.svm);
    return status;
}

/* ---- Prediction ---- */

typedef struct {
    const qdp_svm *svm;
    const qdp_layout *gram;
    double *values;         /* for each thread, one row of the matrix by places */
    _Atomic int32_t *votes; /* for each thread */
    int32_t *classes;
} prediction;

static double add_class(const qdp_svm *svm, const double *values, int32_t own, int64_t against,
                        double sum) {
    const double *weights = svm->weights + against * svm->rows;
    for (int32_t place = svm->start[own]; place < svm->start[own + 1]; place++)
        sum += weights[place] * values[place];
    return sum;
}

static void predict_row(void *context, int64_t row, int slot) {
    const prediction *p = context;
    const qdp_svm *svm = p->svm;
    double *values = p->values + (int64_t)slot * svm->rows;
    _Atomic int32_t *votes = p->votes + (int64_t)slot * svm->classes;
    for (int32_t k = 0; k < svm->rows; k++) values[k] = entry(p->gram, row, svm->row_at[k]);
    for (int32_t c = 0; c < svm->classes; c++) votes[c] = 0;
    for (int32_t a = 0; a < svm->classes; a++) {
        for (int32_t b = a + 1; b < svm->classes; b++) {
            const double sum = add_class(svm, values, b, a, add_class(svm, values, a, b, 0));
            votes[sum + svm->intercepts[(int64_t)a * svm->classes + b] > 0 ? a : b]++;
        }
    }
    p->classes[row] = most_voted(votes, svm->classes);
}

qdp_status qdp_svm_predict(const qdp_svm *svm, qdp_buffer *gram, int32_t *classes, qdp_error *err) {
    QDP_TRY(qdp_buffer_wait(gram, err));
    const size_t threads = (size_t)qdp_thread_count();
    prediction p = {svm, qdp_buffer_layout(gram),
                    malloc(threads * (size_t)svm->rows * sizeof *p.values),
                    malloc(threads * (size_t)svm->classes * sizeof *p.votes), classes};
    const qdp_status status = p.values && p.votes ? QDP_OK : qdp_no_host_memory(err);
    if (status == QDP_OK) qdp_parallel_for(p.gram->shape.dims[0], predict_row, &p);
    free(p.values), free((void *)p.votes);
    return status;
}
