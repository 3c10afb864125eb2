/* Compiles a plan for the dense engine: first to a schedule, and then to one device's program. */
#include "circuit/dense/builder.h"

qdp_status qdp_compile_dense(const qdp_plan *plan, qdp_dense_start start, qdp_dense_end end,
                             qdp_dtype dtype, const qdp_traits *traits, qdp_program *out,
                             qdp_error *err) {
    qdp_schedule schedule;
    qdp_builder builder = {.plan = plan};
    if (!qdp_schedule_make(plan, start, end, &schedule)) builder.failed = true;
    else if (traits->gpu) qdp_dense_compile_gpu(&builder, &schedule, dtype, traits);
    else qdp_dense_compile_cpu(&builder, &schedule, dtype);
    qdp_schedule_free(&schedule);
    return qdp_builder_finish(&builder, out, err);
}
