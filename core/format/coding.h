/* How Debezium writes each type: what its schema says, and the values. */
#pragma once

#include "core/format/stencil.h"

struct coding {
    const char *type; /* Kafka Connect's */
    const char *name; /* of the logical type, or NULL */
    field_writer *put;
    const char *members; /* JSON: the `fields` of a struct, or the `items` of an array */
};

/* coding.c */
const struct coding *coding_for(const struct stencil_field *field);

/* Appends the field's schema, as an item of a struct's `fields`. */
void coding_put_schema(const struct stencil_field *field, GString *out);

/* coding_number.c */
field_writer put_digits, put_int64;
field_writer put_decimal, put_variable_decimal;
field_writer put_bit, put_bits, put_bit_string;

/* coding_time.c */
field_writer put_days, put_time_millis, put_time_micros, put_zoned_time;
field_writer put_timestamp_millis, put_timestamp_micros, put_zoned_timestamp;
field_writer put_duration;

/* coding_compound.c */
field_writer put_pairs, put_point_text, put_point, put_geometry, put_vector;
