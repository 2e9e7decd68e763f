/* The columns that a record declares, as arrays of struct record_field. */
#pragma once

#include "core/decode/field.h"

/* From the Kafka Connect schema of a Debezium change. NULL if it describes no row. */
GArray *declared_by_connect(const struct json_node *envelope);
/* The same from that of its key. */
GArray *declared_by_connect_key(const struct json_node *key);

/* From Canal's `mysqlType`. With `is_text`, bytes are in base64 and labels are spelled out. */
GArray *declared_by_canal(const struct json_node *types_by_name, bool is_text);
