/* A table's shape: all that the catalog says about it which matters to capture, as one text.
 * Comparing two shapes tells whether rows have changed without a trace in the stream. */
#pragma once

#include "connectors/postgres/link.h"
#include "core/engine/source.h"

struct shape_column {
    char **fields; /* holds the strings */
    unsigned number;
    const char *name;
    uint32_t type;
    int32_t modifier;
    const char *type_name;
    bool not_null;
    unsigned key_rank;
    const char *expression; /* empty unless the column is generated */
    const char *version;    /* changes whenever its definition does */
    const char *spellings;  /* hashes of its type's labels and fields, with blanks between */
    const char *collation;  /* if generated columns may depend on it; else NULL or empty */
};

/* Starts the membership of a table that a DBA's publication has without listing it. Such a table
 * can be made unlogged, which takes it out, and logged again, which leaves only new storage. */
#define UNLISTED "all"

struct shape {
    char *text;
    char **fields;
    const char *namespace;
    const char *name;
    bool is_partitioned;
    bool is_partition;
    const char *membership; /* in the publication; empty for none */
    bool is_unlisted;
    unsigned column_slots; /* with the dropped ones */
    GArray *columns;       /* struct shape_column */
    char **leaves;         /* the tables that hold its rows */
};

/* NULL if the text is not a shape. */
struct shape *shape_parse(const char *text);
void shape_free(struct shape *shape);

typedef struct shape shape_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(shape_t, shape_free)

static inline const struct shape_column *shape_column(const struct shape *shape, guint index)
{
    return &g_array_index(shape->columns, struct shape_column, index);
}

const struct shape_column *shape_find_column(const struct shape *shape, const char *name);

/* Whether it has been a partition all its life, and was never emptied. */
bool shape_has_leaf_since_birth(const struct shape *shape, uint32_t oid);
/* The transaction that has made it a partition; 0 if it is none. */
uint32_t shape_leaf_since(const struct shape *shape, uint32_t oid);
/* Whether a leaf that `old` lacks has other storage than at first. `old` may be NULL. */
bool shape_adds_rewritten_leaf(const struct shape *old, const struct shape *new);

/* How a table's rows may have changed from one shape to the next, without row events. */
struct shape_difference {
    bool values_changed;     /* if it has rows */
    bool rows_changed;       /* whether or not it has any now */
    bool may_be_truncated;   /* as a whole, which the stream shows, or else by its partitions, or
                                unlogged */
    uint32_t truncator;      /* then the transaction that did so last */
    GArray *attached_leaves; /* uint32_t; they bring their rows, if they have any */
};

/* The caller frees `attached_leaves`. */
struct shape_difference shape_compare(const struct shape *old, const struct shape *new);

/* The query for the source's tables, with these columns. `condition` may narrow `c`, a pg_class.
 * Without a setup nothing is wanted or published. The caller frees the text. */
char *shape_query(const struct link *link, const struct source_setup *setup, const char *condition);

enum {
    SHAPE_OID,
    SHAPE_TEXT,
    SHAPE_LABEL,
    SHAPE_IS_WANTED,
    SHAPE_FLAW,        /* why a wanted table cannot be captured, or empty */
    SHAPE_REMEDY,      /* the statements that mend it, or advice */
    SHAPE_IS_MENDABLE, /* they are statements, and `prepare` may run them */
    SHAPE_FIX,         /* statements that bring the channel's own publication into line, or empty */
    SHAPE_PUBLISHED_NAME, /* for CREATE PUBLICATION, if it can be captured */
    SHAPE_NOTE,
};

/* An expression: whether the table with the given oid, or a partition of it, may have rows.
 * It asks for sizes, which no snapshot can hide. */
#define HAS_ROWS_SQL(oid)                                                                          \
    "(pg_relation_size(" oid ") > 0 OR EXISTS (SELECT FROM pg_partition_tree(" oid ") part"        \
    " WHERE pg_relation_size(part.relid) > 0))"

/* The names of the channel's slot and publication, its own or a DBA's. */
const char *setup_slot(const struct source_setup *setup);
const char *setup_publication(const struct source_setup *setup);
bool setup_owns(const struct source_setup *setup, const char *key);
