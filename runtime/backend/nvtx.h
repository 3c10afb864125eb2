/* Named ranges on the calling thread, for Nsight. They nest, and cost next to nothing unless a
 * profiler is attached. A build without CUDA has none. */
#pragma once

#if QDP_WITH_CUDA && __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

static inline void qdp_range_push(const char *name) { nvtxRangePushA(name); }
static inline void qdp_range_pop(void) { nvtxRangePop(); }
#else
static inline void qdp_range_push(const char *name) { (void)name; }
static inline void qdp_range_pop(void) {}
#endif
