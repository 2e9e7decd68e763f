/* What the parts of a decoder share. A function that fails on a record's content says so with
 * `unreadable`, in words that hold no value. */
#pragma once

#include "core/decode/field.h"
#include "core/decode/lane.h"
#include "core/model/gap.h"

#define unreadable(error, ...) error_set(error, ESOURCEGAP, __VA_ARGS__)

/* What records may hide. A channel's `accept` says that it shall go on all the same. */
enum risk {
    RISK_REPEATS = 1 << 0,
    RISK_DEFAULTS = 1 << 1,
    RISK_CASCADES = 1 << 2,
};

/* The numbers are stored. */
enum table_flag {
    TABLE_MISSED = 1 << 0,      /* it is owed a gap, as after records that were not chosen */
    TABLE_SCATTERED = 1 << 1,   /* it has records in partitions that keep no order among them */
    TABLE_NEEDS_ORDER = 1 << 2, /* a change has been logged that is right only in its place */
    TABLE_OUSTED = 1 << 3,      /* only from an earlier release */
    TABLE_EMPTIED = 1 << 4,     /* it has had no row since a truncate */
    TABLE_IN_SNAPSHOT = 1 << 5, /* Debezium's, which has yet to end */
    TABLE_ALTERED = 1 << 6,     /* a statement has told of the columns that come next */
    TABLE_FROM_MYSQL = 1 << 7,  /* by another tool */
    TABLE_MAY_SCATTER = 1 << 8, /* its topic has several partitions */
    TABLE_WATCHED = 1 << 9,     /* it has `watched` */
    TABLE_FILLED = 1 << 10,     /* a statement in no order has given values to a column to come */
    TABLE_CODED_KEY = 1 << 11,  /* its key cannot be read without Canal's `mysqlType` */
    TABLE_PARTIAL = 1 << 12,    /* a record has left out a value that had stayed */
    TABLE_TRUNCATES = 1 << 13,  /* Debezium has sent a truncate of it */
};

struct gap {
    const struct schema *schema;
    enum gap_cause cause;
};

/* A stream that has had records without a tag for a table. */
struct writer {
    uint64_t stream;
    bool is_ousted; /* another's copy has erased its rows, and it has not written since */
};

struct known_table {
    struct schema *schema; /* without columns until a row has been seen, and after a drop */
    GArray *types;         /* struct standard_type, for each column of a standard schema */
    bool is_chosen;
    unsigned flags;
    unsigned width; /* the columns that its latest record had */
    GPtrArray *topics;
    int partition; /* of its first record */

    uint64_t emptied_at; /* a statement's origin, that has come before any row; or 0 */
    char *parents;       /* the latest such header, or empty */

    GPtrArray *tags; /* of the sources that have had records for it */
    GArray *writers; /* struct writer */

    GPtrArray *watched; /* NULL, or the names of its newest columns that may have defaults */
    GArray *witnesses;  /* of those; see stragglers.c */
};

/* It stands for many records, and follows those of one sync. */
struct owed_gap {
    struct known_table *table;
    enum gap_cause cause;
};

enum {
    KEY_ROW,
    OLD_ROW,
    NEW_ROW,
    ROW_COUNT
};

struct decoder {
    const struct source_setup *setup;
    struct source_output output;
    /* Reads a record's changes into the lane. Returns 1 if more belong with them; 0; or -1. */
    int (*decode)(struct decoder *decoder, struct error *error);

    unsigned accepted; /* enum risk */

    GHashTable *tables; /* namespace, NUL, name as a GString -> struct known_table */
    bool has_learnt;
    GHashTable *declarations; /* their text as a GString -> their fields, or NULL */
    GHashTable *schemas;      /* a stamp's text as a GString -> its schema */
    struct schema *nameless;
    GHashTable *holes; /* the topics that have lacked records -> enum hole */
    bool has_fresh_holes;
    GArray *owed; /* struct owed_gap */

    /* For the record in hand. */
    const struct input *record;
    struct lane *lane;
    int64_t time;
    char position[POSITION_SIZE];
    bool is_passed_over; /* its table is not chosen */
    bool has_new_tag;    /* for its table */
    uint64_t kept_size;  /* of what the lane's earlier records have added */
    struct span span;    /* the lane's, with this record */
    bool is_repeat;      /* for certain */
    bool is_dropped;     /* as a repeat */
    GArray *gaps;        /* each gets a transaction of its own, which an applier can skip */
    struct document *value;
    struct document *key;
    GArray *inferred; /* struct record_field */
    GString *rows[ROW_COUNT];
    GString *text;
};

/* debezium.c, canal.c, lines.c */
int decode_debezium(struct decoder *decoder, struct error *error);
int decode_canal(struct decoder *decoder, struct error *error);
int decode_line(struct decoder *decoder, struct error *error);

/* decoder.c */

const struct json_node *decoder_parse_value(struct decoder *decoder, struct error *error);
/* Text that cannot stand in an event is left out, and the record's own place stays. */
void decoder_set_position(struct decoder *decoder, struct slice position);
/* Takes a time since 1970 in units of this many microseconds, if the node is one. */
bool decoder_set_time(struct decoder *decoder, const struct json_node *time, int64_t unit);
/* A publisher begins a new copy with a gap where a truncate could overtake the rows that follow.
 * Its stamps keep their order, so here it is a truncate. */
static inline enum op decoder_meaning_of(const struct decoder *decoder, enum op op,
                                         const struct json_node *offset)
{
    return op == OP_GAP && decoder->record->stamp != NULL && offset->kind == NODE_NULL ? OP_TRUNCATE
                                                                                       : op;
}
/* Logs a transaction of one event without rows at once, ahead of what the lanes hold. */
int decoder_log(struct decoder *decoder, enum op op, const struct schema *schema,
                struct error *error);
int decoder_log_gap(struct decoder *decoder, struct gap gap, struct error *error);
/* Ends the transaction of the lane's earlier records. */
int decoder_end_earlier(struct decoder *decoder, struct error *error);
/* A cache, from texts to what was made of them. It forgets all when it is full. */
bool cache_find(GHashTable *cache, struct slice text, void *found);
void cache_add(GHashTable *cache, struct slice text, void *made);

/* known.c */

/* A list of texts in what is saved. */
void texts_save(const GPtrArray *texts, GString *out);
void texts_restore(GPtrArray *texts, struct reader *in);

void known_table_free(void *data);
/* Sets `table`, or to NULL if it is not chosen or the record is dropped. */
int known_table_get(struct decoder *decoder, struct slice namespace, struct slice name,
                    struct known_table **table, struct error *error);
/* The same for a table that the record only mentions, chosen or not. NULL on failure. */
struct known_table *known_table_find(struct decoder *decoder, struct slice namespace,
                                     struct slice name, struct error *error);
void known_table_flag(struct decoder *decoder, struct known_table *table, unsigned flag,
                      bool is_set);
/* Gives it a gap after the record. */
void known_table_add_gap(struct decoder *decoder, struct known_table *table, enum gap_cause cause);
/* Gives it one before the next checkpoint. */
void known_table_owe_gap(struct decoder *decoder, struct known_table *table, enum gap_cause cause);
/* Logs the gap that it is owed, once it is chosen and has columns. */
int known_table_own_up(struct decoder *decoder, struct known_table *table, struct error *error);
/* Those whose rows have come through the topic. The caller frees the array. */
GPtrArray *known_tables_of_topic(const struct decoder *decoder, const char *topic);
void known_table_set_schema(struct decoder *decoder, struct known_table *table,
                            const struct schema *schema);
/* For a truncate or a change of key. Returns whether it surely comes in its place. */
bool known_table_relies_on_order(struct decoder *decoder, struct known_table *table);
/* Adds an event that has no rows to the lane. Of a table that is not known, only DDL is told. */
int known_table_tell(struct decoder *decoder, struct known_table *table, enum op op,
                     struct slice sql, struct error *error);

static inline bool known_table_has_columns(const struct known_table *table)
{
    return table->schema->columns->len > 0;
}

static inline bool known_table_is_shown(const struct known_table *table)
{
    return table != NULL && table->is_chosen && known_table_has_columns(table);
}

/* writers.c */

/* Notes whose the record is. Returns whether that writer's rows have been erased by another. */
bool writers_note(struct decoder *decoder, struct known_table *table);
void writers_save(const struct known_table *table, GString *out);
void writers_restore(struct known_table *table, struct reader *in, bool is_early);
/* These two take away only the rows that are the record's writer's, or else give a gap. */
int writers_empty_table(struct decoder *decoder, struct known_table *table, struct error *error);
int writers_drop_table(struct decoder *decoder, struct known_table *table, struct slice sql,
                       struct error *error);

/* repeats.c */

/* Takes the `offset` of a value, before its table is looked up, and sets `is_repeat`. */
int repeats_take_offset(struct decoder *decoder, const struct json_node *offset,
                        struct error *error);
/* For another tool's change to a table without a key, once its rows are read. `source` is
 * Debezium's. Logs a gap if it may be a repeat, and fails if no repeat could be told. */
int repeats_check_keyless(struct decoder *decoder, struct known_table *table, struct origin origin,
                          const struct json_node *source, bool was_known, struct error *error);

/* stragglers.c */

/* Takes the names, in place of those that it has watched so far. */
void stragglers_watch(struct known_table *table, GPtrArray *columns);
void stragglers_forget(struct known_table *table);
/* For a record that names every column of its own shape. */
void stragglers_note(struct decoder *decoder, struct known_table *table, const GArray *fields,
                     bool has_all_columns);
void stragglers_save(const struct known_table *table, GString *out);
void stragglers_restore(struct known_table *table, struct reader *in);

/* cascades.c */

/* Gives a gap to each table that the record's cascade changes, unless an applier can redo that. */
int cascades_take_header(struct decoder *decoder, struct error *error);
/* These three fail if the table has cascades of which the channel would never hear. */
int cascades_check_parents(const struct decoder *decoder, const struct known_table *table,
                           struct error *error);
/* `topic` is where Debezium puts the statements of the table's server. */
int cascades_check_statements_are_read(struct decoder *decoder, const struct known_table *table,
                                       struct slice topic, struct error *error);
int cascades_check_statement(const struct decoder *decoder, const struct known_table *table,
                             struct slice sql, struct error *error);

/* holes.c */

/* What has become of a topic's records since the latest checkpoint. */
enum hole {
    HOLE_SKIPPED = 1 << 0,
    HOLE_COMPACTED = 1 << 1,
};

void holes_add(struct decoder *decoder, const char *topic, enum hole hole);
/* Takes the record's header `parents`. */
void holes_note_parents(struct decoder *decoder, struct known_table *table);
void holes_owe_gaps(struct decoder *decoder);
void holes_save(const struct decoder *decoder, GString *out);
void holes_restore(struct decoder *decoder, struct reader *in);

/* statements.c */

enum statement_kind {
    STATEMENT_CASCADES,     /* it declares a foreign key that does */
    STATEMENT_FILLS_COLUMN, /* it adds one in which the rows get values */
    STATEMENT_BRINGS_ROWS,  /* from under another name */
    STATEMENT_DROPS_ROWS,   /* with their table or their partition */
    STATEMENT_TRUNCATES,
};

bool statement_is(struct slice sql, enum statement_kind kind);
/* The names of the table's columns that it adds. The caller frees the array. */
GPtrArray *statement_adds_columns(struct slice sql, const struct schema *table);

/* tombstones.c */

/* Deletes the row that the record's key names, in its topic's table. */
int tombstone_take(struct decoder *decoder, struct error *error);

/* shape.c */

/* What one record shows of its table. */
struct sighting {
    const GArray *fields;
    bool is_declared;            /* else its types were inferred */
    bool is_complete;            /* it names every column */
    const struct json_node *key; /* its members or its strings name the key, if it has any */

    /* Nothing has told whether a new column has a default. An old row, if it has one, shows it. */
    bool hides_defaults;
    const struct json_node *old_row;

    bool is_latest; /* set by shape_settle: no earlier record is of a later shape */
};

/* Gives the table a schema that holds such a record too, and logs what has changed. */
int shape_settle(struct decoder *decoder, struct known_table *table, struct sighting *sighting,
                 struct error *error);

/* row.c */

/* How to read a record's rows. */
struct row_form {
    const struct schema *schema;
    const GArray *fields;              /* NULL if values are plain */
    const struct json_node *unchanged; /* an array of names, or NULL */
    enum value_kind missing;           /* what other columns that a row lacks are */
    bool has_markers;                  /* Debezium's, for values that were not sent */
};

/* Fills one of the decoder's `rows`; KEY_ROW only with the key. What the object lacks is taken from
 * `fallback`, which may be NULL. */
int row_read(struct decoder *decoder, const struct row_form *form, int which,
             const struct json_node *object, const struct json_node *fallback, struct error *error);

/* Makes a change of those rows. The key's row is the old one, and is needed unless `is_whole` says
 * that the old row is there, or this is an insert. */
int row_make_change(struct decoder *decoder, const struct schema *schema, enum op op, bool is_whole,
                    struct change *change, struct error *error);
/* Adds it to the lane, with a gap if it changes a key and may be out of its place. Returns 1 if it
 * waits for the other half of a change of key; 0; or -1. */
int row_add_change(struct decoder *decoder, struct known_table *table, struct change *change,
                   struct error *error);
