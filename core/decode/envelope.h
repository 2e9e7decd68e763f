/* What surrounds a change of Debezium's: Kafka Connect's schema, and the `source` block. */
#pragma once

#include "core/decode/private.h"

/* The payload of the record's value, or NULL. `fields` are its row's; NULL if it declares none. */
const struct json_node *envelope_open_value(struct decoder *decoder, const GArray **fields,
                                            struct error *error);
/* The payload of its key: an object, or else a null. */
const struct json_node *envelope_open_key(struct decoder *decoder, struct error *error);
/* For a tombstone: the fields that the key declares, or NULL. The caller frees them. */
GArray *envelope_key_fields(struct decoder *decoder);

/* Sets the decoder's time and position. */
struct origin envelope_take_source(struct decoder *decoder, const struct json_node *payload);

/* Its `schema`, or else its `db`. */
struct slice envelope_namespace(const struct json_node *source);
/* As known_table_get. */
int envelope_find_table(struct decoder *decoder, const struct json_node *source,
                        struct known_table **table, struct error *error);
