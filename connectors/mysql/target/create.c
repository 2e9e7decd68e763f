/* Creating a missing table, in one statement. The limits on rows and keys depend on the server and
 * its settings, so it gets the closest likeness first, and then whatever its refusals call for. */
#include "connectors/mysql/source/mark.h"
#include "connectors/mysql/target/target.h"

#include <mysqld_error.h>

enum {
    KEY_BYTES = 3072,
    MOST_KEY_PARTS = 16,
    HASH_BYTES = 32, /* also as many as any column takes that is no string */
    INDEXED_PREFIX = 255,
    PAGE_BYTES = 7900, /* for a row's values */
    MOVED_OUT_BYTES = 41,
};

#define INVISIBLE "/*!80023 INVISIBLE */ /*M! INVISIBLE */"

struct plan {
    const struct client *client;
    const struct schema *schema;
    GArray *types; /* struct column_type */
    GArray *key;   /* guint: the places of its columns, in order */
    bool hashes_key;
    bool needs_row_id;
    bool has_implicit_timestamps; /* the server would add ON UPDATE CURRENT_TIMESTAMP */
};

static struct plan plan_new(const struct target *target, const struct schema *schema)
{
    GArray *types = g_array_new(FALSE, TRUE, sizeof(struct column_type));

    g_array_set_clear_func(types, column_type_clear);
    return (struct plan){target->client, schema, g_array_set_size(types, schema->columns->len),
                         .key = g_array_new(FALSE, TRUE, sizeof(guint))};
}

static void clear_plan(struct plan *plan)
{
    g_array_unref(plan->types);
    g_array_unref(plan->key);
}

typedef struct plan plan_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(plan_t, clear_plan)

static struct column_type *type_at(const struct plan *plan, guint place)
{
    return &g_array_index(plan->types, struct column_type, place);
}

static guint key_place(const struct plan *plan, guint part)
{
    return g_array_index(plan->key, guint, part);
}

/* Appends the name, made unlike those of the schema's columns. */
static void put_own_name(const struct plan *plan, const char *wanted, GString *sql)
{
    g_autoptr(GString) name = g_string_new(wanted);

    for (guint i = 0; i < plan->schema->columns->len;) {
        bool is_taken = field_names_match(schema_column(plan->schema, i)->name, name->str);
        g_string_append(name, is_taken ? "_" : "");
        i = is_taken ? 0 : i + 1;
    }
    client_put_name(sql, name->str);
}

static void put_column(const struct plan *plan, guint place, GString *sql)
{
    const struct column *column = schema_column(plan->schema, place);
    const struct column_type *type = type_at(plan, place);
    bool not_null = column->not_null || column->key_rank > 0;

    g_string_append(sql, place > 0 ? ", " : "");
    client_put_name(sql, column->name);
    g_string_append_c(sql, ' ');
    column_type_put(type, sql);
    g_string_append(sql, not_null ? " NOT NULL" : " NULL");
    if (not_null && plan->has_implicit_timestamps && g_str_has_prefix(type->name, "timestamp"))
        g_string_append_printf(sql, " DEFAULT CURRENT_%s", type->name);
}

static void put_index_part(const struct plan *plan, guint place, unsigned prefix, GString *sql)
{
    const struct column_type *type = type_at(plan, place);

    client_put_name(sql, schema_column(plan->schema, place)->name);
    if (type->is_string && (type->width == 0 || type->width > prefix))
        g_string_append_printf(sql, "(%u)",
                               g_str_has_prefix(type->name, "tiny") ? MIN(prefix, 63) : prefix);
}

/* The index has room for only the start of such a key, and the hash tells equal starts apart. */
static void put_hashed_key(const struct plan *plan, GString *sql)
{
    guint parts = MIN(plan->key->len, MOST_KEY_PARTS - 1);

    g_string_append(sql, ", ");
    put_own_name(plan, KEY_HASH_COLUMN, sql);
    g_string_append(sql, " binary(32) NOT NULL DEFAULT (UNHEX(SHA2(CONCAT(");
    for (guint i = 0; i < plan->key->len; i++) {
        g_string_append(sql, i > 0 ? ", SHA2(" : "SHA2(");
        client_put_name(sql, schema_column(plan->schema, key_place(plan, i))->name);
        g_string_append(sql, ", 256)");
    }
    g_string_append(sql, "), 256))) " INVISIBLE ", PRIMARY KEY (");
    for (guint i = 0; i < parts; i++) {
        put_index_part(plan, key_place(plan, i),
                       (KEY_BYTES - HASH_BYTES) / parts / LONGEST_CHARACTER, sql);
        g_string_append(sql, ", ");
    }
    put_own_name(plan, KEY_HASH_COLUMN, sql);
    g_string_append_c(sql, ')');
}

static void put_key(const struct plan *plan, GString *sql)
{
    if (plan->hashes_key) {
        put_hashed_key(plan, sql);
    } else if (plan->key->len > 0) {
        for (guint i = 0; i < plan->key->len; i++) {
            g_string_append(sql, i > 0 ? ", " : ", PRIMARY KEY (");
            client_put_name(sql, schema_column(plan->schema, key_place(plan, i))->name);
        }
        g_string_append_c(sql, ')');
    } else if (plan->needs_row_id) {
        g_string_append(sql, ", ");
        put_own_name(plan, ROW_ID_COLUMN, sql);
        g_string_append(sql, " bigint unsigned NOT NULL AUTO_INCREMENT " INVISIBLE " PRIMARY KEY");
    }
}

static char *statement_of(const struct plan *plan)
{
    const struct schema *schema = plan->schema;
    GString *sql = g_string_new("CREATE TABLE IF NOT EXISTS ");

    client_put_table(sql, schema->namespace, schema->name);
    g_string_append(sql, " (");
    for (guint i = 0; i < schema->columns->len; i++)
        put_column(plan, i, sql);
    put_key(plan, sql);
    for (guint i = 0; i < schema->columns->len; i++) {
        if (!schema_column(schema, i)->wants_index)
            continue;
        g_string_append(sql, ", KEY (");
        put_index_part(plan, i, INDEXED_PREFIX, sql);
        g_string_append_c(sql, ')');
    }
    g_string_append_printf(sql, ") ENGINE=InnoDB ROW_FORMAT=DYNAMIC COLLATE=%s",
                           exact_collation(plan->client));
    if (plan->client->folds_names) {
        g_string_append(sql, " COMMENT=");
        client_put_text(sql, slice_of_text(schema->label));
    }
    return g_string_free(sql, FALSE);
}

/* Moves the widest strings out of the row, those of the key last. Returns whether there was any. */
static bool lengthen_widest(struct plan *plan)
{
    uint64_t widest = 0;

    for (int pass = 0; pass < 2 && widest == 0; pass++) {
        for (guint i = 0; i < plan->types->len; i++) {
            if (pass > 0 || schema_column(plan->schema, i)->key_rank == 0)
                widest = MAX(widest, type_at(plan, i)->width);
        }
        for (guint i = 0; widest > 0 && i < plan->types->len; i++) {
            if (type_at(plan, i)->width == widest &&
                (pass > 0 || schema_column(plan->schema, i)->key_rank == 0))
                column_type_lengthen(type_at(plan, i));
        }
    }
    return widest > 0;
}

/* The most that a column keeps in its row's page. Only a string that can be long may move out. */
static uint64_t bytes_in_page(const struct plan *plan, guint place)
{
    const struct column_type *type = type_at(plan, place);
    uint64_t bytes = type->width * (type->collation != NULL ? LONGEST_CHARACTER : 1);

    if (!type->is_string)
        return g_str_has_prefix(type->name, "decimal") ? HASH_BYTES : sizeof(uint64_t);
    if (schema_column(plan->schema, place)->key_rank > 0)
        return MIN(bytes > 0 ? bytes : KEY_BYTES, KEY_BYTES / plan->key->len) + MOVED_OUT_BYTES;
    return bytes == 0 || bytes > UINT8_MAX ? MOVED_OUT_BYTES : bytes + 1;
}

/* MySQL creates a table whose short strings overflow the page, and then refuses such rows. A native
 * column has had the same limit on the source. */
static void fit_in_page(struct plan *plan)
{
    uint64_t total = 0;

    for (guint i = 0; i < plan->types->len; i++)
        total += bytes_in_page(plan, i);
    for (guint i = plan->types->len; i-- > 0 && total > PAGE_BYTES;) {
        const struct column *column = schema_column(plan->schema, i);
        uint64_t bytes = bytes_in_page(plan, i);
        if (column->is_native || column->key_rank > 0 || bytes <= MOVED_OUT_BYTES)
            continue;
        column_type_lengthen(type_at(plan, i));
        total -= bytes - MOVED_OUT_BYTES;
    }
}

bool creation_wants_long_strings(unsigned refusal)
{
    return refusal == ER_TOO_BIG_ROWSIZE || refusal == ER_TOO_BIG_FIELDLENGTH;
}

bool creation_wants_hashed_key(unsigned refusal)
{
    return refusal == ER_TOO_LONG_KEY || refusal == ER_TOO_MANY_KEY_PARTS ||
           refusal == ER_BLOB_KEY_WITHOUT_LENGTH;
}

/* Returns whether there is something else to try. */
static bool give_way(struct plan *plan, unsigned refusal)
{
    if (creation_wants_long_strings(refusal))
        return lengthen_widest(plan);
    return creation_wants_hashed_key(refusal) && !plan->hashes_key &&
           (plan->hashes_key = plan->key->len > 0);
}

static int make_plan(struct target *target, struct plan *plan, struct error *error)
{
    const struct schema *schema = plan->schema;
    g_autoptr(MYSQL_RES) settings = client_query(
        target->client, error,
        "SHOW VARIABLES WHERE Value = 'ON' AND Variable_name IN ('explicit_defaults_for_timestamp',"
        " 'sql_require_primary_key', 'sql_generate_invisible_primary_key',"
        " 'innodb_force_primary_key')");

    if (settings == NULL)
        return -1;
    plan->has_implicit_timestamps = true;
    for (MYSQL_ROW row; (row = mysql_fetch_row(settings)) != NULL;) {
        if (g_str_has_suffix(row[0], "primary_key"))
            plan->needs_row_id = true;
        else
            plan->has_implicit_timestamps = false;
    }
    for (guint i = 0; i < schema->columns->len; i++) {
        const struct column *column = schema_column(schema, i);
        if (column_type_choose(target, column, type_at(plan, i), error) != 0)
            return -1;
        if (column->key_rank == 0)
            continue;
        g_array_set_size(plan->key, MAX(plan->key->len, column->key_rank));
        g_array_index(plan->key, guint, column->key_rank - 1) = i;
        /* MariaDB would quietly index only the start of a short blob. */
        plan->hashes_key |= type_at(plan, i)->is_string && type_at(plan, i)->width == 0;
    }
    return 0;
}

int creation_run(struct client *client, const char *database, const char *sql, struct error *error)
{
    g_autoptr(GString) quoted = g_string_new(NULL);

    if (client_run(client, error, "%s", sql) == 0)
        return 0;
    if (client->failure != ER_BAD_DB_ERROR)
        return -1;
    client_put_name(quoted, database);
    return client_run(client, error, "CREATE DATABASE IF NOT EXISTS %s; %s", quoted->str, sql);
}

int creation_put_key(struct target *target, const struct schema *schema, bool hashes, GString *sql,
                     struct error *error)
{
    g_auto(plan_t) plan = plan_new(target, schema);

    if (make_plan(target, &plan, error) != 0)
        return -1;
    plan.hashes_key |= hashes && schema->has_key;
    put_key(&plan, sql);
    return 0;
}

static int create(struct target *target, const struct schema *schema, const char *trail,
                  struct error *error)
{
    g_auto(plan_t) plan = plan_new(target, schema);

    if (make_plan(target, &plan, error) != 0)
        return -1;
    fit_in_page(&plan);
    do {
        g_autofree char *statement = statement_of(&plan);
        g_autofree char *sql = g_strconcat(MARK_START, trail, MARK_END, statement, NULL);
        if (creation_run(target->client, schema->namespace, sql, error) == 0)
            return 0;
    } while (give_way(&plan, target->client->failure));
    return *error->hint != '\0' ? -1
                                : error_hint(error, "create the table yourself, or exclude it");
}

int creation_prepare(struct target *target, const struct schema *schema, const char *trail,
                     struct error *error)
{
    if (grants_require(target->client, schema->namespace, schema->name, "CREATE", error) == 0 &&
        (trail == NULL || create(target, schema, trail, error) == 0))
        return 0;
    error->class = ERROR_FATAL;
    return error_wrap(error, "cannot create %s on the target", schema->label);
}
