/* The defaults that the option tables share with the jobs, for C callers who leave a field zero. */
#ifndef QDP_JOB_OPTIONS_H
#define QDP_JOB_OPTIONS_H

#include "base/options.h"

enum { QDP_DEFAULT_STREAMS = 3 };

#endif
