/* What a format works out once for each schema. */
#pragma once

#include "core/engine/peer.h"
#include "core/model/event.h"

/* What the stencils of one encoder share. */
struct style {
    char *channel;
    char *database; /* of the source, or NULL */
    bool has_envelope;
    bool is_native; /* values are in the product's own forms, and not in those that Flink reads */

    GString *scratch;   /* for one value */
    GString *unescaped; /* for one element of an array; may be NULL */

    /* What Debezium's records say about the latest commit. */
    int64_t time;
    GString *times;
    GString *position;
    const struct peer_ops *origin_peer;
    GString *origin;
};

struct style style_new(void);
void style_clear(struct style *style);

struct stencil_field;

/* Appends a value that is no array as JSON. False if the format cannot hold it. */
typedef bool field_writer(const struct stencil_field *field, struct slice text, GString *out);

/* Of an array, all but `column` describes the elements. */
struct stencil_field {
    const struct column *column;
    struct extent extent;
    struct nature nature;
    struct style *style;

    /* Set by the format. */
    field_writer *put;
    const struct coding *coding; /* Debezium's */
};

struct stencil {
    struct schema *schema;
    struct style *style;
    const struct peer_ops *peer; /* may be NULL */
    guint count;
    struct stencil_field *fields;
    GArray *key; /* of guint: the places of the key's columns, in the key's order */

    /* Room for the values of an event's rows. */
    struct value *before;
    struct value *after;

    /* JSON that the format renders once. */
    GString *key_start;
    GString *value_start;
    GString *subject;
    GString *description;
};

struct stencil *stencil_new(const struct schema *schema, struct style *style);
void stencil_free(void *stencil);

static inline guint stencil_key_place(const struct stencil *stencil, guint rank)
{
    return g_array_index(stencil->key, guint, rank);
}

/* The bits of a signed integer that holds every value of the field. */
static inline unsigned stencil_signed_bits(const struct stencil_field *field)
{
    return (field->extent.bits > 0 ? field->extent.bits : 64) + field->extent.is_unsigned;
}

/* The bytes of a binary value, which last until the next value is written. */
struct slice stencil_bytes_of(const struct stencil_field *field, struct slice text);

/* Writers that both formats have. */
field_writer put_as_string;
field_writer put_as_in_events;
field_writer put_sql_instant; /* 2027-01-02 08:30:00.5Z */
