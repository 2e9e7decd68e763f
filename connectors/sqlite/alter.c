#include "connectors/sqlite/alter.h"

#include "connectors/sqlite/rebuild.h"
#include "connectors/sqlite/target.h"
#include "core/model/fit.h"

/* A table whose name differs in case is another source table's. */
static const char state_sql[] =
    "SELECT s.sql, t.ncol, t.strict, c.name, c.cid, c.type, c.\"notnull\","
    " (SELECT name FROM pragma_table_xinfo(s.name) WHERE name = %Q)"
    " FROM sqlite_schema s JOIN pragma_table_list(s.name) t"
    " LEFT JOIN pragma_table_xinfo(s.name) c ON c.name = %Q COLLATE NOCASE"
    " WHERE s.name = %Q AND s.type = 'table' AND t.type = 'table' AND t.schema = 'main'";

enum {
    SQL,
    COLUMN_COUNT,
    IS_STRICT,
    NAME, /* "" if it has no such column */
    PLACE,
    TYPE_NAME,
    NOT_NULL,
    OLD_NAME
};

static guint number_in(char *const *state, int field)
{
    return (guint)g_ascii_strtoull(state[field], NULL, 10);
}

/* Takes a format of sqlite3_mprintf. */
static int run(struct lite *lite, struct error *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (sql == NULL)
        return error_set(error, ENOMEM, "out of memory");

    int result = lite_run(lite, sql, NULL, error);
    if (result != 0 && error->class == ERROR_CONFLICT)
        error_hint(error, ALTERATION_HINT, sql);
    sqlite3_free(sql);
    return result;
}

static const char *type_for(const struct alteration *alteration, char *const *state)
{
    const char *type = lite_type_to_create(alteration_column(alteration));

    return *type == '\0' && number_in(state, IS_STRICT) ? "ANY" : type;
}

static bool needs_type(const struct alteration *alteration, char *const *state)
{
    const struct column *column = alteration_column(alteration);
    struct extent room =
        lite_measure(column->type, lite_affinity(state[TYPE_NAME], number_in(state, IS_STRICT)));

    return *state[NAME] != '\0' &&
           g_ascii_strcasecmp(state[TYPE_NAME], type_for(alteration, state)) != 0 &&
           (alteration->kind == ALTER_RETYPE || !fit_is_certain(&column->extent, &room));
}

static int rebuild(struct lite *lite, const struct alteration *alteration, char *const *state,
                   struct error *error)
{
    g_auto(blueprint_t) blueprint;
    g_autoptr(GString) key = g_string_new(NULL);
    guint count = number_in(state, COLUMN_COUNT);
    guint place = number_in(state, PLACE);

    blueprint_read(&blueprint, state[SQL]);
    if (alteration->kind == ALTER_RELAX) {
        blueprint_allow_null(&blueprint, place);
    } else if (alteration->kind == ALTER_DROP) {
        blueprint_release(&blueprint, count, place, state[NAME]);
    } else if (alteration->kind == ALTER_REKEY) {
        if (alteration->table->has_key)
            lite_put_key(alteration->table, key);
        blueprint_set_key(&blueprint, count, key->str);
    } else {
        blueprint_set_type(&blueprint, place, type_for(alteration, state));
    }
    return blueprint.is_edited ? lite_rebuild(lite, alteration->table->name, &blueprint, error) : 0;
}

static int drop_column(struct lite *lite, const struct alteration *alteration, char *const *state,
                       struct error *error)
{
    const char *table = alteration->table->name;
    g_autoptr(GPtrArray) indexes =
        lite_query(lite, error,
                   "SELECT DISTINCT i.name FROM pragma_index_list(%Q) i, pragma_index_info(i.name)"
                   " part WHERE i.origin = 'c' AND part.name = %Q",
                   table, state[NAME]);

    for (guint i = 0; indexes != NULL && i < indexes->len; i++) {
        if (run(lite, error, "DROP INDEX \"%w\";", *(GStrv)indexes->pdata[i]) != 0)
            return -1;
    }
    if (indexes == NULL || rebuild(lite, alteration, state, error) != 0)
        return -1;
    return run(lite, error, "ALTER TABLE \"%w\" DROP COLUMN \"%w\";", table, state[NAME]);
}

/* No source is of a like engine, so there are no custom types or computed columns to follow. */
static int alter_table(struct lite *lite, const struct alteration *alteration, char *const *state,
                       struct error *error)
{
    const char *table = alteration->table->name;
    const char *column = alteration->column;

    switch (alteration->kind) {
    case ALTER_ADD:
        return *state[NAME] == '\0' ? run(lite, error, "ALTER TABLE \"%w\" ADD COLUMN \"%w\" %s;",
                                          table, column, type_for(alteration, state))
                                    : 0;
    case ALTER_WIDEN:
    case ALTER_RETYPE:
        return needs_type(alteration, state) ? rebuild(lite, alteration, state, error) : 0;
    case ALTER_RELAX:
        return number_in(state, NOT_NULL) ? rebuild(lite, alteration, state, error) : 0;
    case ALTER_RENAME:
        if (*state[OLD_NAME] == '\0' ||
            (*state[NAME] != '\0' && strcmp(state[NAME], state[OLD_NAME]) != 0))
            return 0;
        return run(lite, error, "ALTER TABLE \"%w\" RENAME COLUMN \"%w\" TO \"%w\";", table,
                   state[OLD_NAME], column);
    case ALTER_DROP:
        return strcmp(state[NAME], column) == 0 ? drop_column(lite, alteration, state, error) : 0;
    case ALTER_REKEY:
        return rebuild(lite, alteration, state, error);
    case ALTER_EMPTY:
        return run(lite, error, "DELETE FROM \"%w\";", table);
    case ALTER_DROP_TABLE:
        return run(lite, error, "DROP TABLE \"%w\";", table);
    default:
        return 0;
    }
}

int lite_alter(struct target *target, const struct alteration *alteration, struct error *error)
{
    struct lite *lite = target->lite;
    struct error ignored;

    if (lite_run(lite, lite_target_ops.words.begin, NULL, error) != 0)
        return -1;

    g_autoptr(GPtrArray) state = lite_query(lite, error, state_sql, alteration->old_name,
                                            alteration->column, alteration->table->name);
    if (state != NULL &&
        (state->len == 0 || alter_table(lite, alteration, state->pdata[0], error) == 0) &&
        lite_run(lite, "COMMIT", NULL, error) == 0)
        return 0;
    lite_target_ops.rollback(target, &ignored);
    return -1;
}
