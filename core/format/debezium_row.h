/* The rows and keys in Debezium's records. Each returns NULL, or the field that it cannot hold. */
#pragma once

#include "core/format/stencil.h"

/* An absent value becomes the marker in a new row, and a filler in an old one. */
const struct stencil_field *debezium_put_row(const struct stencil *stencil, const struct value *row,
                                             bool is_old, GString *out);
const struct stencil_field *debezium_put_key_columns(const struct stencil *stencil,
                                                     const struct value *row, GString *out);
