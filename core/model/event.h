/* One change, and the rows in it.
 *
 * A row is its schema's values one after another. A value is null, absent (the source did not
 * send it), or the canonical text of its column's type, in UTF-8. */
#pragma once

#include "core/model/schema.h"

/* The numbers are stored in rows. */
enum value_kind {
    VALUE_NULL = 0,
    VALUE_ABSENT = 1,
    VALUE_TEXT = 2
};

struct value {
    enum value_kind kind;
    struct slice text;
};

static inline void row_put(GString *row, struct value value)
{
    char *at = bytes_room(row, VARINT_MAX + value.text.length);

    at = varint_write(at, value.kind + value.text.length);
    bytes_done(row, value.text.length > 0 ? mempcpy(at, value.text.data, value.text.length) : at);
}

static inline struct value row_next(struct reader *row)
{
    uint64_t head = reader_varint(row);

    if (head < VALUE_TEXT)
        return (struct value){(enum value_kind)head, {"", 0}};
    return (struct value){VALUE_TEXT, reader_take(row, head - VALUE_TEXT)};
}

/* The numbers are stored in the log. */
enum op {
    OP_INSERT = 0,
    OP_UPDATE = 1,
    OP_DELETE = 2,
    OP_TRUNCATE = 3,
    OP_GAP = 4, /* the table changed in ways that the log does not hold */
    OP_DDL = 5, /* the schema is the new one, and has no columns if the table is gone */
    OP_COUNT,
    /* These two are in a group's snapshot, and never in the log. */
    OP_RESET = OP_COUNT,
    OP_SNAPSHOT,
};

/* Whether a logged change has its `sql` or `note` in the place of rows. */
static inline bool op_has_text(enum op op)
{
    return op == OP_GAP || op == OP_DDL;
}

static inline const char *op_name(enum op op)
{
    static const char *const names[] = {"insert", "update", "delete", "truncate",
                                        "gap",    "ddl",    "reset",  "snapshot"};

    return names[op];
}

/* A row that a change does not have has NULL data. */
struct change {
    enum op op;
    const struct schema *schema;
    struct slice before;  /* on a delete, and on an update if the key changed or it is whole */
    bool before_is_whole; /* else it has only the key */
    struct slice after;
    union {
        struct slice sql;  /* of DDL, where the source gives it */
        struct slice note; /* of a gap; see gap.h */
    };
};

/* The row that says which row the change is about. */
static inline struct slice change_identity(const struct change *change)
{
    return change->before.data != NULL ? change->before : change->after;
}

/* The new row, or the old one of a delete. */
static inline struct slice change_latest(const struct change *change)
{
    return change->after.data != NULL ? change->after : change->before;
}

/* Room for a source's position as text. Only its connector can compare two of them. */
enum {
    POSITION_SIZE = 320
};

/* Room for a trail: the words for the places that a change has been, with commas between. */
enum {
    TRAIL_SIZE = 2048
};

#define NO_NUMBER UINT64_MAX

/* A change as the log holds it. */
struct event {
    struct change change;
    uint64_t offset; /* or NO_NUMBER */
    uint64_t trx;    /* or NO_NUMBER */
    bool last;       /* of its transaction */
    int64_t time;    /* of the commit, in microseconds since 1970 */
    const char *position;
    const char *trail; /* empty unless an applier wrote the change on the source */
};
