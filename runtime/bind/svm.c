/* The support vector machine. lua/qdp/models/svm.lua checks the arguments, and numbers the classes
 * and the folds from 1. */
#include "model/svm.h"

#include "bind/bind.h"

static void release(void *svm) { qdp_svm_free(svm); }
static const bind_type machines_type = {"Machines", "freed", release};

/* Copies a list of numbers that count from 1 into scratch, where they count from 0. `largest` gets
 * the list's greatest number. */
static const int32_t *read_numbers(lua_State *L, int list, int32_t *largest) {
    const int count = (int)lua_objlen(L, list);
    int32_t *values = bind_scratch(L, (size_t)count, sizeof *values);
    for (int i = 0; i < count; i++) {
        lua_rawgeti(L, list, i + 1);
        values[i] = (int32_t)lua_tointeger(L, -1) - 1;
        lua_pop(L, 1);
        if (values[i] >= *largest) *largest = values[i] + 1;
    }
    return values;
}

static qdp_svm_labels read_labels(lua_State *L, int list) {
    qdp_svm_labels labels = {.rows = (int32_t)lua_objlen(L, list)};
    labels.class_of = read_numbers(L, list, &labels.classes);
    return labels;
}

static void push_classes(lua_State *L, const int32_t *classes, int count) {
    lua_createtable(L, count, 0);
    for (int i = 0; i < count; i++) {
        lua_pushinteger(L, classes[i] + 1);
        lua_rawseti(L, -2, i + 1);
    }
}

/* native.svm_train(gram, classes, C) */
BIND_FUNCTION(svm_train) {
    const qdp_svm_labels labels = read_labels(L, 2);
    qdp_svm **svm = (qdp_svm **)bind_new(L, &machines_type);
    qdp_buffer *gram = bind_check_buffer(L, 1);
    BIND_ALLOCATE(L, qdp_cpu(), qdp_svm_train(gram, &labels, lua_tonumber(L, 3), svm, &err));
    return 1;
}

/* native.svm_predict(machines, gram) gives a list of classes. */
BIND_FUNCTION(svm_predict) {
    const int rows = (int)qdp_buffer_layout(bind_check_buffer(L, 2))->shape.dims[0];
    int32_t *classes = bind_scratch(L, (size_t)rows, sizeof *classes);
    const qdp_svm *svm = bind_check(L, 1, &machines_type);
    BIND_CALL(L, qdp_svm_predict(svm, bind_check_buffer(L, 2), classes, &err));
    push_classes(L, classes, rows);
    return 1;
}

/* native.svm_validate(gram, classes, folds, values of C) gives a list of classes for each C. A row
 * whose fold is 0 is never held out. */
BIND_FUNCTION(svm_validate) {
    const qdp_svm_labels labels = read_labels(L, 2);
    qdp_svm_validation plan = {.settings = (int32_t)lua_objlen(L, 4)};
    plan.fold_of = read_numbers(L, 3, &plan.folds);
    double *values = bind_scratch(L, (size_t)plan.settings, sizeof *values);
    for (int i = 0; i < plan.settings; i++) {
        lua_rawgeti(L, 4, i + 1);
        values[i] = lua_tonumber(L, -1);
        lua_pop(L, 1);
    }
    plan.C = values;
    int32_t *classes =
        bind_scratch(L, (size_t)plan.settings * (size_t)labels.rows, sizeof *classes);
    qdp_buffer *gram = bind_check_buffer(L, 1);
    BIND_ALLOCATE(L, qdp_cpu(), qdp_svm_validate(gram, &labels, &plan, classes, &err));
    lua_createtable(L, plan.settings, 0);
    for (int i = 0; i < plan.settings; i++) {
        push_classes(L, classes + (int64_t)i * labels.rows, labels.rows);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}
