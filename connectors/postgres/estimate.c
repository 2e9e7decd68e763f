#include "connectors/postgres/estimate.h"

#include "connectors/postgres/link.h"

int postgres_estimate_rows(struct task *task, const struct config *connection,
                           const GPtrArray *schemas, uint64_t *rows, struct error *error)
{
    g_autoptr(link_t) link = link_open(task, connection, LINK_SQL, error);
    g_autoptr(GString) names = g_string_new("(NULL::name, NULL::name)");

    if (link == NULL)
        return -1;
    for (guint i = 0; i < schemas->len; i++) {
        const struct schema *schema = schemas->pdata[i];
        g_autofree char *namespace = link_literal(link, schema->namespace);
        g_autofree char *name = link_literal(link, schema->name);
        g_string_append_printf(names, ", (%s, %s)", namespace, name);
    }

    /* A table that was never analysed has no reltuples, and a crash resets the statistics. */
    g_autoptr(PGresult) sum = link_query(
        link, error,
        "SET jit = off; WITH RECURSIVE parts AS ("
        "  SELECT c.oid, relkind, reltuples FROM (VALUES %s) wanted (namespace, name)"
        "  JOIN pg_namespace n ON nspname = namespace"
        "  JOIN pg_class c ON (relnamespace, relname) = (n.oid, name)"
        "  UNION ALL SELECT c.oid, c.relkind, c.reltuples FROM parts"
        "  JOIN pg_inherits ON inhparent = parts.oid JOIN pg_class c ON c.oid = inhrelid"
        "  WHERE parts.relkind = 'p')"
        " SELECT sum(greatest(reltuples::bigint, pg_stat_get_live_tuples(oid))) FROM parts"
        " WHERE relkind = 'r'",
        names->str);
    if (sum == NULL)
        return -1;
    *rows = result_number(sum, 0, 0);
    return 0;
}
