/* What happens when another thread's call lands in the middle of one. A single thread plays both
 * parts, so that the order is the same on every run. */
#include <stdio.h>

#include "core/work.h"
#include "qdp.h"

enum { DELAY_MS = 100 };

static qdp_error err;
static qdp_stream *slow, *fast;
static qdp_buffer *data;

/* The outer work did not wait for the fill, so its end says nothing about the fill's. */
static qdp_status a_write_hides_no_use_that_it_missed(void) {
    qdp_work work;
    QDP_TRY(qdp_work_begin(&work, qdp_cpu(), fast, &err));
    qdp_status status = qdp_work_write(&work, data, &err);
    if (status == QDP_OK) status = qdp_stream_delay(slow, DELAY_MS, &err);
    if (status == QDP_OK) status = qdp_buffer_fill(data, 7, 0, slow, &err);
    QDP_TRY(qdp_work_end(&work, status, &err));
    double value = 0;
    QDP_TRY(qdp_buffer_read(data, &value, &err));
    return value == 7 ? QDP_OK : qdp_fail(&err, QDP_EDATA, "a pending write was forgotten");
}

static qdp_status synchronized;

static bool synchronize_once(void) {
    qdp_set_interrupt_hook(NULL);
    synchronized = qdp_device_synchronize(qdp_cpu(), NULL);
    return false;
}

/* The device is synchronised while the encode of a zero is waited for. */
static qdp_status a_bad_row_goes_to_the_call_that_waits(qdp_encoder *encoder, qdp_stream *stream) {
    QDP_TRY(qdp_stream_delay(slow, DELAY_MS, &err));
    QDP_TRY(qdp_buffer_fill(data, 0, 0, slow, &err));
    const qdp_encode_options options = {.call.stream = stream, .awaited = stream != NULL};
    qdp_buffer *states = NULL;
    qdp_set_interrupt_hook(synchronize_once);
    qdp_status status = qdp_encode(encoder, data, &options, &states, &err);
    if (status == QDP_OK) status = qdp_buffer_wait(states, &err);
    qdp_set_interrupt_hook(NULL);
    qdp_buffer_release(states);
    if (status == QDP_EDATA && synchronized == QDP_OK) return QDP_OK;
    return qdp_fail(&err, QDP_EDATA, "the encode gave status %d, and the other call %d", status,
                    synchronized);
}

int main(void) {
    qdp_device *cpu = qdp_cpu();
    const qdp_encoder_config config = {
        .device = cpu, .kind = QDP_AMPLITUDE, .qubits = 1, .dtype = QDP_COMPLEX64};
    qdp_encoder *encoder = NULL;
    const bool failed =
        qdp_stream_open(cpu, 0, &slow, &err) || qdp_stream_open(cpu, 0, &fast, &err) ||
        qdp_encoder_create(&config, &encoder, &err) ||
        qdp_buffer_empty(cpu, QDP_FLOAT64, (qdp_shape){1, {1}}, false, NULL, &data, &err) ||
        qdp_buffer_fill(data, 1, 0, NULL, &err) || a_write_hides_no_use_that_it_missed() ||
        a_bad_row_goes_to_the_call_that_waits(encoder, NULL) ||
        a_bad_row_goes_to_the_call_that_waits(encoder, fast);
    if (failed) puts(err.text);
    qdp_buffer_release(data);
    qdp_encoder_release(encoder);
    qdp_stream_release(slow);
    qdp_stream_release(fast);
    return failed || qdp_device_synchronize(cpu, NULL) != QDP_OK;
}
