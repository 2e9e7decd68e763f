/* What the readers of DDL share. A CREATE or an ALTER TABLE is first read into a plan, which is
 * then applied to a definition. A reader fails the tokens at whatever it does not understand.
 * Constant strings belong to the tokens. */
#pragma once

#include "connectors/mysql/ddl/tokens.h"

#define DDL_PRIMARY "PRIMARY" /* the name of every primary key */

enum {
    DDL_WITHOUT_OVERLAPS = G_MAXINT, /* as a part's prefix: its column is a period's name */
};

enum ddl_verb {
    DDL_CREATE,
    DDL_ALTER,
    DDL_DROP,
    DDL_RENAME,
    DDL_REPAIR,
};

enum ddl_object {
    DDL_TABLE,
    DDL_INDEX,
    DDL_VIEW,
    DDL_SEQUENCE,
    DDL_DATABASE,
    DDL_OTHER, /* a routine, a tablespace... */
    DDL_TRIGGER,
    DDL_TEMPORARY,
    DDL_HIDDEN,
    DDL_UNKNOWN,
};

/* All that comes before the object's name. */
struct ddl_opening {
    enum ddl_verb verb;
    enum ddl_object object;
    bool replaces;
    bool is_conditional; /* IF [NOT] EXISTS */
    bool is_unique;
    bool ignores_errors;
};

struct ddl_charset {
    const char *charset; /* either may be NULL */
    const char *collation;
};

struct ddl_column {
    struct field field;   /* without its collation, which may depend on what follows */
    const char *old_name; /* NULL if it is added */
    bool is_only_renamed; /* then the field has just a name */
    bool is_conditional;
    struct ddl_charset text;
    bool has_binary_collation;
    unsigned text_length; /* text(n) */
    bool has_default;     /* other than NULL */
    bool is_primary;
    bool is_unique;
    bool has_reference;
    struct tokens expression; /* of a generated one, at its parenthesis */
    bool is_first;
    const char *after;
};

enum ddl_edit_kind {
    DDL_DROP_COLUMN,
    DDL_TOUCH_COLUMN, /* its default or its visibility */
    DDL_DROP_INDEX,
    DDL_RENAME_INDEX,
    DDL_DROP_FOREIGN_KEY,
    DDL_DROP_CONSTRAINT,
    DDL_DROP_PERIOD,
};

struct ddl_edit {
    enum ddl_edit_kind kind;
    bool is_conditional;
    const char *name;
    const char *new_name;
};

/* How an ALTER TABLE involves a second table. */
enum ddl_partner {
    DDL_NO_PARTNER,
    DDL_RENAMED_TO,
    DDL_EXCHANGED_WITH,
    DDL_SPLIT_INTO, /* a partition becomes that table */
    DDL_ABSORBS,    /* that table becomes a partition */
};

struct ddl_plan {
    const struct statement_text *text;
    struct table_name table;
    GArray *columns;         /* struct ddl_column */
    GArray *edits;           /* struct ddl_edit */
    GPtrArray *indexes;      /* struct table_index, whose name may be NULL */
    GArray *foreign_keys;    /* struct foreign_key, likewise */
    GHashTable *conditional; /* the `parts` or `columns` of those that have IF NOT EXISTS */
    size_t clauses;          /* of an ALTER TABLE */
    const char *engine;
    struct ddl_charset defaults;
    struct ddl_charset conversion;
    bool sets_kind;
    enum definition_kind kind;
    bool is_shown;     /* by SHOW CREATE TABLE, so its indexes are in order */
    bool changes_rows; /* whatever becomes of the columns */
    bool may_copy;     /* the rows, one value at a time, whatever becomes of the columns */
    bool is_obscure;   /* a part of it is not understood */
    enum ddl_partner partner;
    struct table_name partner_table;
};

/* statement.c: passes SET STATEMENT, and tells whether it sets sql_mode. */
bool ddl_skip_settings(struct tokens *tokens);
/* False if the statement starts with none of the verbs. */
bool ddl_read_opening(struct tokens *tokens, struct ddl_opening *opening);

/* plan.c */
void ddl_plan_start(struct ddl_plan *plan, const struct statement_text *text,
                    struct table_name table);
void ddl_plan_clear(struct ddl_plan *plan);
/* The column is the plan's, and stays in place until the next is added. */
struct ddl_column *ddl_plan_add_column(struct ddl_plan *plan, const char *name);
struct table_index *ddl_plan_add_index(struct ddl_plan *plan, enum index_kind kind,
                                       const char *name, bool is_conditional);
/* The definition that the plan makes of `old`, or NULL if that is in doubt. `keeps_rows` tells
 * whether it is then merely altered. */
struct definition *ddl_plan_apply(const struct ddl_plan *plan, const struct definition *old,
                                  bool *keeps_rows);

typedef struct ddl_plan ddl_plan_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ddl_plan_t, ddl_plan_clear)

/* type.c */
void ddl_read_type(struct tokens *tokens, struct ddl_column *column);

/* text.c: reads a CHARACTER SET or a COLLATE clause, if one is next. */
bool ddl_read_charset(struct tokens *tokens, struct ddl_charset *text);
/* The collation of what has these clauses, and else `inherited`. The caller frees it. */
char *ddl_collation(struct ddl_charset text, bool is_binary, const char *inherited);
/* The most bytes that a character takes, or 0 if the collation is NULL. */
unsigned ddl_character_width(const char *collation);
bool ddl_have_one_charset(const struct field *a, const struct field *b);
/* The smallest of the four types from `tiny` on that holds so many bytes. */
enum field_type ddl_type_for_bytes(enum field_type tiny, uint64_t bytes);
/* These give a field its collation, and the type that follows from it. False if in doubt. */
bool ddl_settle_text(const struct ddl_column *column, const char *inherited, struct field *field);
bool ddl_convert_text(const char *collation, struct field *field);

static inline bool ddl_is_long_text(enum field_type type)
{
    return type >= FIELD_TINYTEXT && type <= FIELD_LONGTEXT;
}

static inline bool ddl_is_blob(enum field_type type)
{
    return type >= FIELD_TINYBLOB && type <= FIELD_LONGBLOB;
}

static inline bool ddl_has_labels(enum field_type type)
{
    return type == FIELD_ENUM || type == FIELD_SET;
}

/* column.c: reads a name, a type and attributes. */
struct ddl_column *ddl_read_column(struct tokens *tokens, struct ddl_plan *plan,
                                   bool is_conditional);

/* unsteady.c: for the table that a shown plan has made. */
void ddl_mark_unsteady(const struct ddl_plan *plan, struct definition *table);

/* constraint.c: reads an index, a constraint or a period, if one is next. */
bool ddl_read_constraint(struct tokens *tokens, struct ddl_plan *plan);
/* From the list of parts to the end of the index's options. */
void ddl_read_index_parts(struct tokens *tokens, struct table_index *index);
/* From after REFERENCES. Takes over `columns`. */
void ddl_read_reference(struct tokens *tokens, struct ddl_plan *plan, const char *name,
                        GStrv columns);

/* table.c: columns and constraints, from after the opening parenthesis. */
void ddl_read_elements(struct tokens *tokens, struct ddl_plan *plan, bool is_conditional);
/* Reads a table option or the partitioning, if one is next. */
bool ddl_read_option(struct tokens *tokens, struct ddl_plan *plan);
/* Reads a CREATE TABLE from after the name. NULL if that does not give the whole definition. */
struct definition *ddl_read_table(struct tokens *tokens, struct ddl_plan *plan);

/* alter.c: an ALTER TABLE from after the name. */
void ddl_read_alterations(struct tokens *tokens, struct ddl_plan *plan);
/* A CREATE or DROP INDEX from after the opening. Sets the plan's table. */
void ddl_read_index_statement(struct tokens *tokens, const struct ddl_opening *opening,
                              struct ddl_plan *plan);

/* indexes.c and foreign_keys.c: these complete `table`, a copy of `old` that has its new
 * fields. `names` has the new name of each of the old ones, or NULL. False if in doubt. */
bool ddl_apply_indexes(const struct ddl_plan *plan, const struct definition *old,
                       const char *const *names, struct definition *table);
bool ddl_apply_foreign_keys(const struct ddl_plan *plan, const struct definition *old,
                            struct definition *table);
/* Gives the columns the names that the plan gives them, and tells whether any has changed. */
bool ddl_rename_columns(const struct ddl_plan *plan, GStrv columns);
/* Puts the columns in the letter case that they have in the table. False if it lacks one. */
bool ddl_spell_columns(const struct definition *table, GStrv columns);
/* The names that the server has made for foreign keys follow. */
void ddl_rename_table(struct definition *table, struct table_name name);
bool ddl_refers_to(const struct foreign_key *key, struct table_name parent);

/* key.c: puts the indexes in order, and ranks the key's fields. False if in doubt. */
bool ddl_choose_key(const struct ddl_plan *plan, const struct definition *old,
                    struct definition *table);

static inline struct index_part *ddl_part_at(const struct table_index *index, guint place)
{
    return &g_array_index(index->parts, struct index_part, place);
}

/* NULL for an expression. */
static inline struct field *ddl_field_of(const struct definition *table,
                                         const struct index_part *part)
{
    return fields_named(table->fields, part->column);
}

/* retype.c: whether a column certainly has the values that it had. */
bool ddl_keeps_values(const struct field *old, const struct field *field, bool is_strict);
/* Whether InnoDB can change the one into the other without copying the rows. */
bool ddl_keeps_storage(const struct field *old, const struct field *field);

/* statement_write.c: fills `tables`, and what is read and called. */
void ddl_read_write(struct tokens *tokens, struct statement *statement);
void ddl_read_uses(struct tokens *tokens, struct statement *statement);
/* statement.c: appends a copy. */
void ddl_add_table(GArray *tables, struct table_name table);
