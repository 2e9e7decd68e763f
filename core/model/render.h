/* Events as JSON lines. */
#pragma once

#include "core/base/error.h"
#include "core/model/event.h"

/* Raise this whenever an event's line changes its length: indexes are then rebuilt. */
enum {
    RENDER_VERSION = 1
};

/* Remembers what a transaction's lines share. Start with one that is all zeros. */
struct renderer {
    uint64_t trx;
    int64_t second;
    size_t second_length; /* of the start of `shared`, which tells that second */
    char shared[POSITION_SIZE + 100];
    size_t shared_length;
};

void render_event(struct renderer *renderer, const struct event *event, GString *out);

/* Appends an object with the `trx`, `schema`, `table` and `key` of the event's line. */
void render_key(const struct event *event, GString *out);

/* Appends an offset or a `trx`; NO_NUMBER is null. */
void render_number(uint64_t number, GString *out);

/* Appends ,"unchanged":[…] for a row that has absent values. */
void render_unchanged(const struct schema *schema, struct slice row, GString *out);

/* Appends a column's description as a JSON object. */
void render_column(const struct column *column, GString *out);

/* Appends a row, or its key, as a JSON object without the absent values. The row may be a target's:
 * what is no value of its column's type shows as a string. */
void render_row(const struct schema *schema, struct slice row, bool key_only, GString *out);

/* Names a row for a message, by its key and by no other value. The caller frees the result.
 * An error that holds it needs error_private. */
char *render_row_name(const struct schema *schema, struct slice row);
/* Wraps the error in that name, between `before` and `after`, and keeps the key private. */
int render_blame_row(const char *before, const struct schema *schema, struct slice row,
                     const char *after, struct error *error);

/* Appends the canonical text of a value as JSON. */
void render_value(const struct column *column, struct slice text, GString *out);
/* The same for what is no array. */
void render_scalar(enum value_type type, struct slice text, GString *out);

struct array_writer {
    char delimiter;
    bool (*put)(const void *data, struct slice element, GString *out); /* is given no null */
    const void *data;
    GString **unescaped; /* a buffer, which is made when it is needed; the caller frees it */
};

/* Appends the canonical text of an array as a JSON array. Stops if `put` returns false. */
bool render_array(const struct array_writer *writer, struct slice text, GString *out);
