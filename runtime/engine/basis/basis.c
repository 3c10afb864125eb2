#include "kernels/basis.h"

const qdp_family qdp_basis_family = {.kernel = QDP_KERNEL(basis, qdp_encode_args)};
