/* A table's columns as they are now. A sink asks with every request, so this is prepared. */
#include "connectors/postgres/measure.h"
#include "connectors/postgres/target.h"

static const char prepare_sql[] =
    "PREPARE described (text, text) AS SELECT n.nspname, a.attname, a.attnotnull,"
    " format_type(base.type, base.modifier), (SELECT array_position(conkey, a.attnum)"
    "  FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p')"
    " FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"
    " JOIN pg_attribute a ON a.attrelid = c.oid, " BASE_TYPE_SQL
    " WHERE c.oid = to_regclass(concat_ws('.', quote_ident($1), quote_ident($2)))"
    " AND a.attnum > 0 AND NOT a.attisdropped AND a.attgenerated = '' AND a.attidentity <> 'a'"
    " ORDER BY a.attnum";

enum {
    NAMESPACE,
    NAME,
    NOT_NULL,
    TYPE_NAME,
    KEY_RANK
};

int describe_set_up(struct link *link, struct error *error)
{
    return link_run(link, error, "%s", prepare_sql);
}

static struct column column_of(const PGresult *found, int row)
{
    const char *type_name = PQgetvalue(found, row, TYPE_NAME);
    bool is_array = g_str_has_suffix(type_name, "[]");
    g_autofree char *element = g_strndup(type_name, strlen(type_name) - is_array * strlen("[]"));
    struct extent extent;

    measure_postgres_type(element, &extent);
    return (struct column){g_strdup(PQgetvalue(found, row, NAME)),
                           g_strdup(type_name),
                           extent.type,
                           is_array ? ',' : 0,
                           result_is_true(found, row, NOT_NULL),
                           .key_rank = (unsigned)result_number(found, row, KEY_RANK)};
}

int describe_table(struct target *target, const char *namespace, const char *name,
                   struct schema **described, struct error *error)
{
    struct link *link = target->link;
    g_autofree char *place = namespace != NULL ? link_literal(link, namespace) : g_strdup("NULL");
    g_autofree char *table = link_literal(link, name);
    g_autoptr(PGresult) found = link_query(link, error, "EXECUTE described(%s, %s)", place, table);

    *described = NULL;
    if (found == NULL || PQntuples(found) == 0)
        return found != NULL ? 0 : -1;

    struct schema *schema = schema_new(DIALECT, PQgetvalue(found, 0, NAMESPACE), name);
    for (int row = 0; row < PQntuples(found); row++) {
        struct column column = column_of(found, row);
        g_array_append_val(schema->columns, column);
    }
    *described = schema_seal(schema);
    return 0;
}
