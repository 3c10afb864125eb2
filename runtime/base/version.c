#include "qdp/base.h"

const char *qdp_version(void) { return QDP_VERSION; }
