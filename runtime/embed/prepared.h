#include "embed/encoders.h"
