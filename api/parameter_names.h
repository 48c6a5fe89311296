/* The spelling of an upload's parameters. Any unknown key is a parameter, so no table checks them.
 */
#pragma once

#include "core/base/error.h"
#include "core/base/params.h"

/* A usual parameter in lower case, as a manifest gives it; any other name as it is. */
const char *usual_parameter_name(const char *name);

/* Refuses a name that is a slip away from one of the table's keys. */
bool check_not_misspelt(const char *name, const Param *keys, Error *err) MUST_CHECK;
