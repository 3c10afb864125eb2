/* The Scaler type, for the bindings that take or give one. */
#ifndef QDP_BIND_SCALER_H
#define QDP_BIND_SCALER_H

#include "bind/bind.h"

extern const bind_type bind_scaler_type;

#endif
