#include "connectors/postgres/types.h"

struct types {
    struct link *sql;
    GHashTable *known; /* oid -> struct type */
};

struct type {
    enum value_type value_type;
    char array_delimiter;
    char own_delimiter; /* between values of this type, in an array of them */

    struct custom_type custom; /* without a name for a built-in type or an array */
    GPtrArray *needs;          /* struct type */
};

/* A definition has what values need, and leaves out the checks that the source has made already.
 * A table's row type has none: it must exist on a target. */
static const char type_sql[] =
    "SELECT t.typtype, t.typdelim, t.typinput = 'array_in'::regproc,"
    " CASE t.typtype WHEN 'd' THEN ARRAY[t.typbasetype]"
    "  WHEN 'c' THEN ARRAY(SELECT atttypid FROM pg_attribute"
    "   WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped)"
    "  WHEN 'r' THEN ARRAY(SELECT rngsubtype FROM pg_range WHERE rngtypid = t.oid)"
    "  WHEN 'm' THEN ARRAY(SELECT rngtypid FROM pg_range r"
    "   WHERE to_jsonb(r) ->> 'rngmultitypid' = t.oid::text)"
    "  ELSE CASE WHEN t.typinput = 'array_in'::regproc THEN ARRAY[t.typelem] END END,"
    " n.nspname, name,"
    " coalesce((SELECT format('CREATE EXTENSION IF NOT EXISTS %%I SCHEMA %%s CASCADE', extname,"
    "   extnamespace::regnamespace) FROM pg_depend JOIN pg_extension e ON e.oid = refobjid"
    "  WHERE classid = 'pg_type'::regclass AND objid = t.oid AND deptype = 'e'), CASE t.typtype"
    "  WHEN 'd' THEN format('CREATE DOMAIN %%s AS %%s', name, format_type(t.typbasetype, "
    "t.typtypmod))"
    "  WHEN 'e' THEN format('CREATE TYPE %%s AS ENUM (%%s)', name, (SELECT string_agg("
    "   quote_literal(enumlabel), ', ' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = "
    "t.oid))"
    "  WHEN 'r' THEN (SELECT format('CREATE TYPE %%s AS RANGE (subtype = %%s%%s)', name,"
    "   rngsubtype::regtype, ', multirange_type_name = '"
    "    || (to_jsonb(r) ->> 'rngmultitypid')::oid::regtype) FROM pg_range r WHERE rngtypid = "
    "t.oid)"
    "  WHEN 'c' THEN (SELECT format('CREATE TYPE %%s AS (%%s)', name, (SELECT string_agg("
    "    format('%%I %%s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum)"
    "    FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped))"
    "   FROM pg_class WHERE oid = t.typrelid AND relkind = 'c') END)"
    " FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace, format_type(t.oid, NULL) name"
    " WHERE t.oid = %s";

enum {
    KIND,
    DELIMITER,
    IS_ARRAY,
    NEEDS,
    NAMESPACE,
    NAME,
    DEFINITION
};
enum {
    FIRST_USER_OID = 16384
};

/* These oids are fixed in PostgreSQL's pg_type.dat. */
static enum value_type built_in_type(uint32_t oid)
{
    static const struct {
        uint32_t oid;
        enum value_type type;
    } known[] = {
        {16, TYPE_BOOLEAN},    {17, TYPE_BINARY},    {20, TYPE_INTEGER},   {21, TYPE_INTEGER},
        {23, TYPE_INTEGER},    {26, TYPE_INTEGER},   {114, TYPE_JSON},     {700, TYPE_FLOAT},
        {701, TYPE_FLOAT},     {790, TYPE_MONEY},    {1082, TYPE_DATE},    {1083, TYPE_TIME},
        {1114, TYPE_DATETIME}, {1184, TYPE_INSTANT}, {1266, TYPE_TIME_TZ}, {1700, TYPE_DECIMAL},
        {3802, TYPE_JSON},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (known[i].oid == oid)
            return known[i].type;
    }
    return TYPE_TEXT;
}

static void free_type(void *data)
{
    struct type *type = data;

    g_free(type->custom.namespace);
    g_free(type->custom.type_name);
    g_free(type->custom.definition);
    g_ptr_array_unref(type->needs);
    g_free(type);
}

struct types *types_new(struct link *sql)
{
    struct types *types = g_new(struct types, 1);

    *types = (struct types){sql, g_hash_table_new_full(NULL, NULL, NULL, free_type)};
    return types;
}

void types_free(struct types *types)
{
    if (types != NULL)
        g_hash_table_unref(types->known);
    g_free(types);
}

static gboolean is_users(void *oid, void *type G_GNUC_UNUSED, void *unused G_GNUC_UNUSED)
{
    return GPOINTER_TO_UINT(oid) >= FIRST_USER_OID;
}

void types_forget(struct types *types)
{
    g_hash_table_foreach_remove(types->known, is_users, NULL);
}

static void describe(struct type *type, uint32_t oid, const PGresult *row)
{
    const struct type *inner = type->needs->len > 0 ? type->needs->pdata[0] : NULL;

    type->own_delimiter = *PQgetvalue(row, 0, DELIMITER);
    if (inner != NULL && result_is_true(row, 0, IS_ARRAY)) {
        type->value_type = inner->array_delimiter == 0 ? inner->value_type : TYPE_TEXT;
        type->array_delimiter = inner->own_delimiter;
        return;
    }
    if (inner != NULL && *PQgetvalue(row, 0, KIND) == 'd') {
        type->value_type = inner->value_type;
        type->array_delimiter = inner->array_delimiter;
    }
    if (oid >= FIRST_USER_OID)
        type->custom = (struct custom_type){g_strdup(PQgetvalue(row, 0, NAMESPACE)),
                                            g_strdup(PQgetvalue(row, 0, NAME)),
                                            g_strdup(PQgetvalue(row, 0, DEFINITION))};
}

/* A type that has been dropped since is taken as text. */
static const struct type *look_up(struct types *types, uint32_t oid, struct error *error)
{
    struct type *type = g_hash_table_lookup(types->known, GUINT_TO_POINTER(oid));

    if (type != NULL)
        return type;

    g_autofree char *number = g_strdup_printf("%u::oid", oid);
    g_autoptr(PGresult) row = link_query(types->sql, error, type_sql, number);
    if (row == NULL)
        return NULL;

    g_auto(GStrv) needs = array_split(PQntuples(row) > 0 ? PQgetvalue(row, 0, NEEDS) : "");
    g_autoptr(GPtrArray) needed = g_ptr_array_new();
    for (char **need = needs; *need != NULL; need++) {
        const struct type *inner = look_up(types, (uint32_t)strtoul(*need, NULL, 10), error);
        if (inner == NULL)
            return NULL;
        g_ptr_array_add(needed, (void *)inner);
    }
    type = g_new(struct type, 1);
    *type =
        (struct type){built_in_type(oid), .own_delimiter = ',', .needs = g_steal_pointer(&needed)};
    if (PQntuples(row) > 0)
        describe(type, oid, row);
    g_hash_table_insert(types->known, GUINT_TO_POINTER(oid), type);
    return type;
}

int types_find_definition(struct link *sql, const char *type_name, char **definition,
                          struct error *error)
{
    g_autofree char *literal = link_literal(sql, type_name);
    g_autofree char *oid = g_strdup_printf("to_regtype(%s)", literal);
    g_autoptr(PGresult) row = link_query(sql, error, type_sql, oid);

    *definition = PQntuples(row) > 0 ? g_strdup(PQgetvalue(row, 0, DEFINITION)) : NULL;
    return row != NULL ? 0 : -1;
}

static void add_custom_types(struct schema *schema, const struct type *type, GHashTable *added)
{
    if (!g_hash_table_add(added, (void *)type))
        return;
    for (guint i = 0; i < type->needs->len; i++)
        add_custom_types(schema, type->needs->pdata[i], added);
    if (type->custom.type_name != NULL) {
        struct custom_type copy = {g_strdup(type->custom.namespace),
                                   g_strdup(type->custom.type_name),
                                   g_strdup(type->custom.definition)};
        g_array_append_val(schema->custom_types, copy);
    }
}

static char *type_name_of(struct types *types, const struct shape_column *column,
                          struct error *error)
{
    if (column->type_name != NULL)
        return g_strdup(column->type_name);

    g_autoptr(PGresult) name = link_query(
        types->sql, error, "SELECT coalesce(nullif(format_type(%u, %d), '?\?\?'), 'text')",
        column->type, column->modifier);
    return name != NULL ? g_strdup(PQgetvalue(name, 0, 0)) : NULL;
}

struct schema *types_make_schema(struct types *types, const char *namespace, const char *name,
                                 const GArray *columns, struct error *error)
{
    g_autoptr(schema_ref_t) schema = schema_new(DIALECT, namespace, name);
    g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < columns->len; i++) {
        const struct shape_column *found = &g_array_index(columns, struct shape_column, i);
        const struct type *type = look_up(types, found->type, error);
        char *type_name = type != NULL ? type_name_of(types, found, error) : NULL;
        if (type_name == NULL)
            return NULL;
        add_custom_types(schema, type, added);
        if (*found->expression != '\0') {
            struct computed_column column = {g_strdup(found->name), type_name,
                                             g_strdup(found->expression), schema->columns->len};
            g_array_append_val(schema->computed, column);
        } else {
            struct column column = {g_strdup(found->name), type_name,
                                    type->value_type,      type->array_delimiter,
                                    found->not_null,       .key_rank = found->key_rank};
            if (found->collation != NULL && *found->collation != '\0')
                column.collation = g_strdup(found->collation);
            g_array_append_val(schema->columns, column);
        }
    }
    return schema_seal(g_steal_pointer(&schema));
}
