/* What the server tells its operator about requests: the log, and Prometheus metrics. */
#pragma once

#include "api/api.h"

/* Counts and logs a call whose response is ready. Neither headers nor the query are logged, nor the
 * path of a refused call: a token could have been put there by mistake. */
void record_call(const Call *call, double seconds);
