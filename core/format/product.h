/* The formats of other products, as an encoder sees them. */
#pragma once

#include "core/format/stencil.h"

/* What one record says. An update that changes the key may be two: a delete and an insert. */
struct message {
    const struct event *event;
    const struct stencil *stencil;
    enum op op;
    const struct value *before; /* NULL if there is none */
    const struct value *after;
    uint64_t offset; /* or NO_NUMBER */
    bool is_line;    /* of a group */
};

/* Each writer returns NULL, or the field whose value the format cannot hold. */
struct product {
    bool has_tombstones;
    /* Of the two halves of a key change: each has the other's key. May be NULL. */
    const char *new_key_header;
    const char *old_key_header;

    void (*prepare)(struct stencil *stencil);
    /* Whether an update that changes the key becomes a delete and an insert. */
    bool (*splits)(const struct message *update);
    const struct stencil_field *(*put_key)(const struct stencil *stencil, const struct value *row,
                                           GString *out);
    const struct stencil_field *(*put_value)(const struct message *message, GString *out);
};

extern const struct product debezium_product;
extern const struct product canal_product;

static inline bool value_equal(struct value a, struct value b)
{
    return a.kind == b.kind && slice_equal(a.text, b.text);
}

/* Appends "offset":…,"trx":…, */
void message_put_numbers(const struct message *message, GString *out);
