/* The calls to LIBSVM, with the settings that scikit-learn's SVC has by default. */
#include "model/libsvm.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* LIBSVM gives up after this many steps, for any problem of up to 100,000 rows. */
enum { MOST_STEPS = 10000000 };

static struct {
    __typeof__(svm_train) *train;
    __typeof__(svm_free_and_destroy_model) *destroy;
    __typeof__(svm_set_print_string_function) *set_printer;
} libsvm;

static _Thread_local long steps_taken;

/* LIBSVM returns a model whether or not it has converged. Only its log gives the number of steps.
 */
static void read_log(const char *text) {
    static const char mark[] = "#iter = ";
    const char *found = strstr(text, mark);
    if (found) steps_taken = strtol(found + strlen(mark), NULL, 10);
}

static void capture_log(void *handle) {
    (void)handle;
    libsvm.set_printer(read_log);
}

qdp_library *qdp_libsvm_library(void) {
    static const char *const files[] = {"libsvm.so.3", "libsvm.so.4", NULL};
    static const char *const symbols[] = {"svm_train", "svm_free_and_destroy_model",
                                          "svm_set_print_string_function", NULL};
    static qdp_library library = {
        files, symbols, &libsvm,
        "a support vector machine needs LIBSVM: install Debian's libsvm3 or conda-forge's libsvm",
        .prepare = capture_log};
    return &library;
}

qdp_status qdp_libsvm_load(qdp_error *err) { return qdp_load_library(qdp_libsvm_library(), err); }

qdp_status qdp_libsvm_solve(const qdp_binary_problem *problem, double *weights, double *intercept,
                            qdp_error *err) {
    const struct svm_parameter settings = {.svm_type = C_SVC,
                                           .kernel_type = PRECOMPUTED,
                                           .cache_size = 200,
                                           .eps = 1e-3,
                                           .C = problem->C,
                                           .shrinking = 1};
    /* The weights' memory holds the signs of the classes until the training is over. */
    for (int i = 0; i < problem->count; i++) weights[i] = i < problem->positive ? 1 : -1;
    steps_taken = 0;
    struct svm_model *model =
        libsvm.train(&(struct svm_problem){problem->count, weights, problem->rows}, &settings);

    /* Later versions of LIBSVM have another layout from `sv_indices` on, so this reads the fields
     * before it. The support vectors are in the order of the rows. */
    *intercept = -model->rho[0];
    bool finite = isfinite(*intercept);
    for (int i = 0, next = 0; i < problem->count; i++) {
        const bool supports = next < model->l && model->SV[next] == problem->rows[i];
        weights[i] = supports ? model->sv_coef[0][next++] : 0;
        finite = finite && isfinite(weights[i]);
    }
    libsvm.destroy(&model);
    if (finite && steps_taken < MOST_STEPS) return QDP_OK;
    return qdp_fail(err, QDP_EDATA,
                    "the support vector machine did not converge with C = %g; use a smaller C, or "
                    "a Gram matrix with smaller values",
                    problem->C);
}
