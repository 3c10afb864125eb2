/* Refuses a job that would write over one of its inputs, or write two things to one file. */
#pragma once

#include "job/outputs.h"

/* The outputs must be named. The source and the scaler may each be NULL. */
qdp_status qdp_refuse_collisions(const qdp_outputs *outputs, const qdp_source *source,
                                 const qdp_scaler *scaler, qdp_error *err);
