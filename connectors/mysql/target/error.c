/* Why the server has refused a write. Its messages may quote values, so only those that are known
 * not to are passed on. */
#include "connectors/mysql/target/target.h"

#include <mysqld_error.h>

/* Each library's header has only its own server's. */
enum {
    NUMBER_OF_MYSQL_INVALID_JSON = 3140,
    NUMBER_OF_MYSQL_WRONG_SRID = 3643,
    NUMBER_OF_MYSQL_CHECK = 3819,
    NUMBER_OF_MARIADB_CHECK = 4025,
};

static bool is_among(unsigned number, const unsigned *list)
{
    while (*list != 0 && *list != number)
        list++;
    return *list != 0;
}

static bool is_about_the_server(unsigned number)
{
    static const unsigned list[] = {
        ER_ERROR_ON_WRITE,
        ER_OUTOFMEMORY,
        ER_LOCK_TABLE_FULL,
        ER_USER_LIMIT_REACHED,
        ER_BINLOG_STMT_MODE_AND_ROW_ENGINE,
        ER_READ_ONLY_MODE,
        0,
    };

    return is_among(number, list);
}

static bool quotes_no_value(unsigned number)
{
    static const unsigned list[] = {
        ER_BAD_NULL_ERROR,
        ER_BAD_FIELD_ERROR,
        ER_BAD_DB_ERROR,
        ER_NO_SUCH_TABLE,
        ER_TOO_BIG_ROWSIZE,
        ER_DBACCESS_DENIED_ERROR,
        ER_TABLEACCESS_DENIED_ERROR,
        ER_COLUMNACCESS_DENIED_ERROR,
        ER_NO_SUCH_USER,
        ER_NO_REFERENCED_ROW_2,
        ER_ROW_IS_REFERENCED_2,
        ER_WARN_DATA_OUT_OF_RANGE,
        WARN_DATA_TRUNCATED,
        ER_DATA_TOO_LONG,
        ER_NO_DEFAULT_FOR_FIELD,
        ER_CANT_AGGREGATE_2COLLATIONS,
        ER_CANT_AGGREGATE_NCOLLATIONS,
        ER_CANT_CREATE_GEOMETRY_OBJECT,
        NUMBER_OF_MYSQL_WRONG_SRID,
        NUMBER_OF_MYSQL_CHECK,
        NUMBER_OF_MARIADB_CHECK,
        0,
    };

    return is_among(number, list);
}

static const char *describe(unsigned number)
{
    switch (number) {
    case ER_TRUNCATED_WRONG_VALUE:
    case ER_TRUNCATED_WRONG_VALUE_FOR_FIELD:
    case ER_ILLEGAL_VALUE_FOR_TYPE:
        return "a value that its type or charset cannot hold";
    case NUMBER_OF_MYSQL_INVALID_JSON:
        return "a text that is not JSON";
    case ER_NO_PARTITION_FOR_GIVEN_VALUE:
        return "a row that belongs in no partition";
    case ER_SIGNAL_EXCEPTION:
        return "the change in a trigger";
    default:
        return "the change";
    }
}

/* Whether `text` has the name between a quote or a dot and a quote. */
static bool mentions(const char *text, const char *name)
{
    for (const char *at = text; (at = strstr(at + 1, name)) != NULL;) {
        char after = at[strlen(name)];
        if (strchr("'`.", at[-1]) != NULL && (after == '\'' || after == '`'))
            return true;
    }
    return false;
}

static const char *column_in(const struct bound_table *table, const char *message)
{
    const char *rest = g_strrstr(message, " column ");
    /* MariaDB puts the database and the table before it. */
    const char *last_part = rest != NULL ? g_strrstr(rest, "`.`") : NULL;

    rest = last_part != NULL ? last_part + 1 : rest;
    for (size_t i = 0; rest != NULL && table != NULL && i < table->column_count; i++) {
        if (mentions(rest, table->columns[i].field->name))
            return table->columns[i].field->name;
    }
    return NULL;
}

static const struct bound_column *loose_column_in(const struct bound_table *table, const char *text)
{
    GHashTableIter each;
    void *index;
    void *column;

    g_hash_table_iter_init(&each, table->loose_indexes);
    while (g_hash_table_iter_next(&each, &index, &column)) {
        if (mentions(text, index))
            return column;
    }
    return NULL;
}

static void explain_duplicate(const struct target *target, const struct bound_table *table,
                              const char *message, struct error *error)
{
    const char *key = g_strrstr(message, " for key '");
    const struct bound_column *loose =
        key != NULL && table != NULL ? loose_column_in(table, key) : NULL;

    error_set(error, EEXIST, "the target already has a row with the same value%s",
              key != NULL ? key : " in a unique index");
    if (loose == NULL) {
        error_hint(error, "delete or change that row, and the applier goes on by itself; or drop "
                          "the table, which is then copied anew");
        return;
    }

    g_autofree char *cause = g_strdup(error->message);
    g_autofree char *type = field_type_name(loose->field);
    error_set(error, EEXIST,
              "%s, where the collation %s of the column %s takes different texts as equal", cause,
              loose->field->collation, loose->field->name);
    error_hint(error, "ALTER TABLE %s MODIFY %s %s COLLATE %s%s;", table->name, loose->name, type,
               exact_collation(target->client), loose->field->not_null ? " NOT NULL" : "");
}

static int explain_conflict(const struct target *target, const struct bound_table *table,
                            unsigned number, const char *message, struct error *error)
{
    if (number == ER_DUP_ENTRY ||
        (number == ER_SUBQUERY_NO_1_ROW && table != NULL && table->table.upserts)) {
        explain_duplicate(target, table, message, error);
        return error_as_conflict(error);
    }

    const char *column = column_in(table, message);
    if (quotes_no_value(number))
        error_set(error, EINVAL, "the target says: %s (error %u)", message, number);
    else
        error_set(error, EINVAL, "the target refuses %s%s%s (error %u)", describe(number),
                  column != NULL ? ", for the column " : "", column != NULL ? column : "", number);
    error_hint(error, "change the table on the target to take the row, and the applier goes on by "
                      "itself; or change the row with a `set` rule");
    return error_as_conflict(error);
}

int refusal_explain(const struct target *target, const struct bound_table *table,
                    struct error *error)
{
    unsigned number = target->client->failure;

    if (error->class != ERROR_CONFLICT)
        return -1;
    if (number == ER_BINLOG_STMT_MODE_AND_ROW_ENGINE)
        error_hint(error, "SET GLOBAL binlog_format = 'ROW';  on the target");
    if (is_about_the_server(number)) {
        error->class = ERROR_FATAL;
        return -1;
    }
    return explain_conflict(target, table, number, mysql_error(target->client->mysql), error);
}

int refusal_of_warning(struct target *target, const struct bound_table *table, bool is_latest,
                       struct error *error)
{
    g_autoptr(MYSQL_RES) warnings =
        is_latest ? client_query(target->client, error, "SHOW WARNINGS") : NULL;
    MYSQL_ROW row = warnings != NULL ? mysql_fetch_row(warnings) : NULL;

    target->has_seen_warning = true;
    if (is_latest && warnings == NULL)
        return -1;
    if (row != NULL)
        return explain_conflict(target, table, (unsigned)g_ascii_strtoull(row[1], NULL, 10), row[2],
                                error);
    error_set(error, EINVAL, "the target warns that it has altered a value");
    error_hint(error, "give the columns on the target the source's types");
    return error_as_conflict(error);
}
