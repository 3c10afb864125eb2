/* Derived features in a plan that a C caller writes. */
#include <math.h>

#include "expect.h"

/* RY by the square of x[0] + 1, through two derived features and no ops. */
static const qdp_layer layer = {QDP_LAYER_MATRIX, 0, 1};
static const qdp_fold fold = {0, QDP_FOLD_REAL, 0, 1};
static const qdp_gate gate = {QDP_GATE_RY, 0};
static const qdp_angle angle = {.feature = {2, 0}, .weight = {1, 0}, .shift = {0, 1}};
static const qdp_angle derived[] = {{.feature = {0, 0}, .weight = {1, 0}, .shift = {1, 1}},
                                    {.feature = {1, 1}, .weight = {1, 1}}};
static const qdp_plan model = {.qubits = 1,
                               .width = 1,
                               .layer_count = 1,
                               .fold_count = 1,
                               .gate_count = 1,
                               .angle_count = 1,
                               .layers = &layer,
                               .folds = &fold,
                               .gates = &gate,
                               .angles = &angle,
                               .derived_count = 2,
                               .derived = derived};

static void an_angle_reads_them(void) {
    const qdp_encoder_config config = {.device = qdp_cpu(),
                                       .kind = QDP_CIRCUIT,
                                       .qubits = 1,
                                       .dtype = QDP_COMPLEX128,
                                       .plan = &model};
    qdp_encoder *encoder = NULL;
    qdp_buffer *data = NULL, *states = NULL;
    double amplitudes[4];
    EXPECT(qdp_encoder_create(&config, &encoder, &err) == QDP_OK);
    EXPECT(qdp_buffer_empty(qdp_cpu(), QDP_FLOAT32, (qdp_shape){1, {1}}, false, NULL, &data,
                            &err) == QDP_OK);
    EXPECT(qdp_buffer_fill(data, 0.5, 0, NULL, &err) == QDP_OK);
    EXPECT(qdp_encode(encoder, data, NULL, &states, &err) == QDP_OK);
    EXPECT(qdp_buffer_read(states, amplitudes, &err) == QDP_OK);
    EXPECT(fabs(amplitudes[0] - cos(1.125)) < 1e-14 && fabs(amplitudes[2] - sin(1.125)) < 1e-14);
    qdp_buffer_release(states);
    qdp_buffer_release(data);
    qdp_encoder_release(encoder);
}

static void they_are_checked_and_hashed(void) {
    qdp_angle changed[] = {derived[0], derived[1]};
    qdp_plan plan = model;
    plan.derived = changed;
    EXPECT(qdp_plan_hash(&plan) == qdp_plan_hash(&model));
    changed[1].feature[0] = 2; /* itself */
    EXPECT(qdp_plan_hash(&plan) != qdp_plan_hash(&model));
    EXPECT(qdp_plan_check(&plan, &err) == QDP_EINVAL);
    plan.derived_count = 1; /* the angle reads the second */
    EXPECT(qdp_plan_check(&plan, &err) == QDP_EINVAL);
}

int main(void) {
    an_angle_reads_them();
    they_are_checked_and_hashed();
    return 0;
}
