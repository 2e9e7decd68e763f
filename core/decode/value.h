/* From one JSON value to canonical text. Each function appends it, or returns false. */
#pragma once

#include "core/decode/field.h"

/* Debezium's stand-in for a value that its source did not send, in any of its forms. */
bool value_is_unavailable(const struct json_node *value);

bool value_read_plain(enum value_type type, const struct json_node *value, GString *out);

/* `extent` is that of the field's type. */
bool value_read_coded(const struct record_field *field, const struct extent *extent,
                      const struct json_node *value, GString *out);

/* Appends the bytes. Nothing but base64 is taken. */
bool value_read_base64(struct slice text, GString *bytes);

/* Appends a number times 10^shift, without an exponent. */
bool value_read_decimal(struct slice text, int64_t shift, GString *out);

/* Appends `count` units of 10^-digits seconds since 1970 as a date, a datetime or an instant; or,
 * for TYPE_TEXT, as RFC 3339 has a time without a zone. */
bool value_read_epoch(enum value_type type, int64_t count, int digits, GString *out);
/* The same since midnight, as a time. */
void value_put_clock(int64_t count, int digits, GString *out);

/* Takes ISO 8601 with any offset, and what an event has. */
bool value_read_moment(enum value_type type, struct slice text, GString *out);
