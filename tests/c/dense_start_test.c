/* The dense engine's loaded start. A circuit is cut in two: the first part is encoded as usual, and
 * the second runs on those states. That must give the states of the whole circuit. */
#include <complex.h>

#include "engine/encoder.h"
/* Last, since its `err` would be shadowed in the headers above. */
#include "expect.h"

enum { ROWS = 3 }; /* fewer than a GPU's block holds of short states */

/* The states are complex where the second part starts, and it begins with real gates. */
static const char CIRCUIT[] = "return function(c, x)\n"
                              "  for q = 0, c.qubits - 1 do c:rx(q, x[q + 1]) end\n"
                              "  for q = 1, c.qubits - 1 do c:cz(q - 1, q) end\n"
                              "  for q = 0, c.qubits - 1 do c:ry(q, 2 * x[q + 1]) end\n"
                              "  for q = 1, c.qubits - 1 do c:cx(q - 1, q) end\n"
                              "  c:h()\n"
                              "  c:rzz(0, c.qubits - 1, x[1])\n"
                              "  c:rx(0, x[2])\n"
                              "end";

static double complex *download(qdp_buffer *states) {
    qdp_buffer *wide = NULL;
    OK(qdp_buffer_to(states, qdp_cpu(), QDP_COMPLEX128, NULL, &wide, &err));
    double complex *values = malloc(qdp_buffer_nbytes(wide));
    OK(qdp_buffer_read(wide, values, &err));
    qdp_buffer_release(wide);
    qdp_buffer_release(states);
    return values;
}

static double complex *encode(qdp_encoder_config config, const qdp_plan *plan, qdp_buffer *data) {
    qdp_encoder *encoder = NULL;
    qdp_buffer *states = NULL;
    config.plan = plan;
    OK(qdp_encoder_create(&config, &encoder, &err));
    OK(qdp_encode(encoder, data, NULL, &states, &err));
    qdp_encoder_release(encoder);
    return download(states);
}

/* Puts each amplitude where the schedule of `plan` wants it before the first pass. */
static qdp_buffer *place(const qdp_encoder_config *config, const qdp_plan *plan,
                         const double complex *states) {
    qdp_schedule schedule;
    EXPECT(qdp_schedule_make(plan, QDP_START_LOAD, QDP_END_STORE, &schedule));
    const int64_t length = (int64_t)1 << plan->qubits;
    qdp_buffer *host = NULL, *placed = NULL;
    OK(qdp_buffer_empty(qdp_cpu(), QDP_COMPLEX128, (qdp_shape){2, {ROWS, length}}, false, NULL,
                        &host, &err));
    double complex *to = qdp_buffer_layout(host)->data;
    for (int64_t p = 0; p < length; p++) {
        int64_t from = 0;
        for (int k = 0; k < plan->qubits; k++)
            from |= (int64_t)qdp_dot((uint64_t)p, schedule.start_bits[k].sign) << k;
        for (int row = 0; row < ROWS; row++) to[row * length + p] = states[row * length + from];
    }
    qdp_schedule_free(&schedule);
    OK(qdp_buffer_to(host, config->device, config->dtype, NULL, &placed, &err));
    qdp_buffer_release(host);
    return placed;
}

static void run_loaded(const qdp_encoder_config *config, const qdp_plan *plan, qdp_buffer *data,
                       qdp_buffer *states) {
    const qdp_traits *traits = qdp_device_traits(config->device);
    qdp_program program;
    OK(qdp_compile_dense(plan, QDP_START_LOAD, QDP_END_STORE, config->dtype, traits, &program,
                         &err));
    qdp_encode_args args = {.out = qdp_buffer_layout(states)->data,
                            .dtype = config->dtype,
                            .qubits = plan->qubits,
                            .program = program.bytes};
    qdp_work work;
    OK(qdp_work_begin(&work, config->device, NULL, &err));
    OK(qdp_work_input(&work, data, ROWS, &args.in, &err));
    OK(qdp_work_write(&work, states, &err));
    OK(qdp_work_constants(&work, program.bytes, program.size, &args.device_program, &err));
    OK(qdp_work_scratch(&work, qdp_dense_engine.scratch_bytes(&args, traits), &args.scratch, &err));
    OK(qdp_work_end(&work, qdp_work_launch(&work, &qdp_dense_engine.encode, &args, &err), &err));
    free(program.bytes);
}

static void check(qdp_device *device, qdp_dtype dtype, int qubits) {
    char spec[96];
    (void)snprintf(spec, sizeof spec, "{\"qubits\": %d, \"dtype\": \"%s\"}", qubits,
                   qdp_dtype_name(dtype));
    qdp_recipe *recipe = NULL;
    qdp_encoder *encoder = NULL;
    OK(qdp_recipe_create(spec, CIRCUIT, &recipe, &err));
    OK(qdp_recipe_encoder(recipe, device, qubits, &encoder, &err));
    EXPECT(strcmp(qdp_encoder_engine(encoder), "dense") == 0);
    const qdp_encoder_config *config = qdp_encoder_get_config(encoder);
    qdp_buffer *data = NULL;
    OK(qdp_buffer_empty(device, QDP_FLOAT64, (qdp_shape){2, {ROWS, qubits}}, false, NULL, &data,
                        &err));
    OK(qdp_buffer_random(data, 7, 0, 3, NULL, &err));

    qdp_plan first = *config->plan, second = *config->plan;
    first.layer_count = 2;
    second.layers += 2;
    second.layer_count -= 2;
    EXPECT(second.layer_count > 2 && second.layers[0].kind == QDP_LAYER_MATRIX);
    double complex *halfway = encode(*config, &first, data);
    qdp_buffer *states = place(config, &second, halfway);
    run_loaded(config, &second, data, states);

    double complex *got = download(states), *expected = encode(*config, config->plan, data);
    double squared_error = 0;
    for (int64_t i = 0; i < (int64_t)ROWS << qubits; i++)
        squared_error += pow(cabs(got[i] - expected[i]), 2);
    EXPECT(sqrt(squared_error) < (dtype == QDP_COMPLEX64 ? 1e-5 : 1e-13));
    free(expected);
    free(got);
    free(halfway);
    qdp_buffer_release(data);
    qdp_recipe_release(recipe);
}

int main(void) {
    /* Shorter than a vector, sharing a block, one tile, and several passes. */
    static const int sizes[] = {2, 3, 5, 9, 13, 17};
    qdp_device *devices[2] = {qdp_cpu(), NULL};
    if (qdp_gpu_count(NULL)) OK(qdp_device_open("cuda", &devices[1], &err));
    for (int d = 0; d < 2 && devices[d]; d++) {
        for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
            check(devices[d], QDP_COMPLEX64, sizes[i]);
            check(devices[d], QDP_COMPLEX128, sizes[i]);
        }
        printf("checked on %s\n", qdp_device_name(devices[d]));
    }
    return 0;
}
