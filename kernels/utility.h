#include "kernels/copy.h"
#include "kernels/stream_ops.h"
