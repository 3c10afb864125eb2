/* The Scaler type, for the bindings that take or give one. */
#pragma once

#include "bind/bind.h"

extern const bind_type bind_scaler_type;
