/* The schemas that Kafka Connect's JSON converter reads before each payload. Each of these appends
 * "schema":{…},"payload": */
#pragma once

#include "core/format/stencil.h"

void debezium_put_key_schema(const struct stencil *stencil, GString *out);
void debezium_put_value_schema(const struct stencil *stencil, GString *out);
void debezium_put_ddl_schema(const struct stencil *stencil, GString *out);

/* Whether `source` has a `schema` beside its `db`. */
static inline bool debezium_names_schema(const struct stencil *stencil)
{
    return stencil->peer != NULL && stencil->peer->database != NULL;
}
