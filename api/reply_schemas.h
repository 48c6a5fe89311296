/* The JSON Schemas of successful replies, for the OpenAPI document. Both return new references. */
#pragma once

#include "api/route.h"

/* The reply's schemas by content type; empty for a route without a body, or one not described. */
json_t *reply_content(const Route *route);

/* What those refer to, by name. */
json_t *named_schemas(void);
