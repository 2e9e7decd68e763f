/* The one query that says what a source's tables look like, and which of them can be captured.
 * The daemon runs it, and so does the event trigger. */
#include "connectors/postgres/locale_sql.h"
#include "connectors/postgres/shape.h"

bool setup_owns(const struct source_setup *setup, const char *key)
{
    return config_text(setup->channel, key) == NULL;
}

const char *setup_slot(const struct source_setup *setup)
{
    return setup_owns(setup, "slot") ? setup->name : config_text(setup->channel, "slot");
}

const char *setup_publication(const struct source_setup *setup)
{
    return setup_owns(setup, "publication") ? setup->name
                                            : config_text(setup->channel, "publication");
}

/* The names of the columns by which the stream identifies a row of `table`, or null.
 * A deferrable key does not serve, nor one with a generated column, which is not streamed. */
#define KEY_OF(table)                                                                              \
    "(SELECT array_agg(a.attname ORDER BY k.rank) FROM pg_index i,"                                \
    "  unnest(i.indkey) WITH ORDINALITY k (number, rank), pg_attribute a"                          \
    " WHERE i.indrelid = " table ".oid AND i.indisvalid AND i.indimmediate"                        \
    "  AND CASE " table ".relreplident WHEN 'i' THEN i.indisreplident WHEN 'n' THEN false"         \
    "   ELSE i.indisprimary END"                                                                   \
    "  AND k.rank <= i.indnkeyatts AND a.attrelid = i.indrelid AND a.attnum = k.number"            \
    " HAVING bool_and(a.attgenerated = ''))"

#define LABEL_OF(table)                                                                            \
    "((SELECT nspname FROM pg_namespace WHERE oid = " table ".relnamespace) || '.' || " table      \
    ".relname COLLATE \"default\")"

#define MATCHES(table) "(" LABEL_OF(table) " ~ chosen AND " LABEL_OF(table) " !~ excluded)"

/* A hash of each enum label, and of each composite's fields, however deep in the type of `a`.
 * A label's version and the dropped fields give away a change that has been undone. */
#define SPELLINGS_SQL                                                                              \
    USED_TYPES_SQL                                                                                 \
    " SELECT string_agg(id || ':' || spelling, ' ' ORDER BY id) FROM used, LATERAL ("              \
    "  SELECT oid, md5(enumlabel) || '@' || xmin || '.' FROM pg_enum WHERE enumtypid = type"       \
    "  UNION ALL SELECT type, md5(ARRAY(SELECT attname FROM pg_attribute"                          \
    "   WHERE attrelid = typrelid AND attnum > 0 ORDER BY attnum)::text)"                          \
    "  FROM pg_type WHERE oid = type AND typtype = 'c') spellings (id, spelling)"

static const char columns_sql[] =
    "ARRAY(SELECT ARRAY[a.attnum::text, a.attname::text, a.atttypid::text, a.atttypmod::text,"
    "   format_type(a.atttypid, a.atttypmod), a.attnotnull::text,"
    "   array_position(identity.key, a.attname)::text,"
    "   CASE WHEN a.attgenerated <> '' THEN (SELECT pg_get_expr(adbin, adrelid)"
    "    || CASE WHEN " USES_LOCALE_SQL " THEN '" LOCALE_NOTE_START "' || " LOCALE_SQL
    "     || '" LOCALE_NOTE_END "' ELSE '' END FROM pg_attrdef"
    "    WHERE adrelid = c.oid AND adnum = a.attnum) END, a.xmin::text,"
    "   CASE WHEN a.atttypid >= 16384 THEN (" SPELLINGS_SQL ") END,"
    "   CASE WHEN a.attcollation <> 0"
    "    AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated <> '')"
    "    THEN a.attcollation::regcollation::text END]::text"
    "  FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped"
    "  ORDER BY a.attnum)::text";

/* Of each leaf: who it is and since when, its storage and who last changed that, its highest column
 * that older rows have only by default, and whether it was created as a partition. ATTACH rewrites
 * the catalog row of every column, so one that is as old as the system columns' rules it out. */
static const char members_sql[] =
    "WITH RECURSIVE below (oid, since) AS (SELECT c.oid, '0' UNION ALL"
    "  SELECT i.inhrelid, i.xmin::text FROM below JOIN pg_inherits i ON i.inhparent = below.oid"
    "  WHERE c.relkind = 'p')"
    " SELECT array_agg(concat_ws(' ', m.oid || '@' || since, m.relfilenode,"
    "   CASE WHEN c.relkind = 'p' OR membership ^@ '" UNLISTED "' THEN m.xmin::text ELSE '0' END,"
    "   (SELECT coalesce(max(attnum), 0) FROM pg_attribute WHERE attrelid = m.oid AND "
    "atthasmissing),"
    "   c.relkind = 'p' AND EXISTS (SELECT FROM pg_attribute a JOIN pg_attribute s USING (attrelid)"
    "    WHERE attrelid = m.oid AND a.attnum > 0 AND s.attnum = -1 AND a.xmin = s.xmin"
    "     AND a.cmin = s.cmin)) ORDER BY m.oid) FILTER (WHERE m.relkind <> 'p') AS leaves,"
    "  string_agg(format('ALTER TABLE %s REPLICA IDENTITY FULL;', m.oid::regclass), ' ')"
    "   FILTER (WHERE m.relreplident <> 'f' AND (m.oid = c.oid OR m.relkind = 'r')"
    "    AND (whole_rows OR identity.key IS NULL"
    "     OR (m.oid <> c.oid AND identity.key IS DISTINCT FROM " KEY_OF(
        "m") "))) AS lacking,"
             "  min(m.oid::regclass::text) FILTER (WHERE m.oid <> c.oid"
             "   AND (m.relkind = 'f' OR m.relpersistence = 'u')) AS silent,"
             "  min(m.oid::regclass::text) FILTER (WHERE " LABEL_OF(
                 "m") " ~ excluded) AS unwanted"
                      " FROM below JOIN pg_class m USING (oid)";

/* A partition's changes come under the name of its topmost chosen ancestor. */
static const char wanted_sql[] = "SELECT " MATCHES(
    "c") " AND NOT (c.relispartition AND EXISTS ("
         "  WITH RECURSIVE above (oid) AS (SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid"
         "   UNION ALL SELECT inhparent FROM above JOIN pg_inherits ON inhrelid = above.oid)"
         "  SELECT FROM above JOIN pg_class p USING (oid) WHERE " MATCHES(
             "p") ")) AS is_matched OFFSET 0";

/* The first that applies. A published table without a replica identity would make the
 * application's own UPDATEs and DELETEs fail. */
static const char flaws_sql[] =
    "SELECT flaw, remedy, is_mendable FROM (VALUES"
    " (1, unwanted IS NOT NULL, 'is captured as a whole, but its partition ' || unwanted"
    "   || ' is excluded', 'exclude the whole table, and name the partitions to capture', false),"
    " (2, silent IS NOT NULL, 'has the partition ' || silent || ', whose changes are not logged',"
    "   'exclude the whole table, and name the partitions to capture', false),"
    " (3, is_own AND membership IS NULL AND NOT pg_has_role(c.relowner, 'USAGE'),"
    "   'belongs to ' || c.relowner::regrole || ', and only its owner may publish it',"
    "   format('GRANT %s TO %I;', c.relowner::regrole, current_user), false),"
    " (4, (lacking IS NOT NULL OR c.relreplident = 'f') AND EXISTS (SELECT FROM pg_attribute"
    "    WHERE attrelid = c.oid AND attgenerated = 'v'),"
    "   'has a virtual generated column, so with whole old rows its UPDATEs would fail',"
    "   'give it a primary key and the default replica identity, or exclude it', false),"
    " (5, lacking IS NOT NULL, CASE"
    "    WHEN identity.key IS NULL THEN 'has no primary key or other replica identity, so'"
    "     || ' publishing it would make its UPDATEs fail'"
    "    WHEN whole_rows THEN 'does not log whole old rows, which `before = full` asks for'"
    "    ELSE 'has a partition with another replica identity' END, lacking, true),"
    " (6, NOT is_own AND membership IS NULL, 'is not in the publication ' || publication,"
    "   format('ALTER PUBLICATION %I ADD TABLE %s;', publication, c.oid::regclass)"
    "   || CASE WHEN c.relkind = 'p' THEN format("
    "    ' ALTER PUBLICATION %I SET (publish_via_partition_root);', publication) ELSE '' END, "
    "false),"
    " (7, (SELECT to_jsonb(r) ->> 'prqual' IS NOT NULL OR to_jsonb(r) ->> 'prattrs' IS NOT NULL"
    "    FROM pg_publication_rel r WHERE r.prrelid = c.oid AND r.prpubid = publication_oid),"
    "   'is published with a row filter or a column list', 'publish all of it, or exclude it', "
    "false),"
    " (8, CASE WHEN misreads_money THEN EXISTS (SELECT FROM pg_attribute a"
    "    WHERE a.attrelid = c.oid AND " HAS_MONEY_SQL ") END,"
    "   'has money, whose amounts would be misread, since lc_monetary has other than two decimals',"
    "   'change money to numeric in its columns, or exclude it', false)"
    ") flaws (rank, applies, flaw, remedy, is_mendable)"
    " WHERE applies AND is_matched AND c.relpersistence = 'p' ORDER BY rank LIMIT 1";

/* A new partition of a table that logs whole rows is made to do so too. The lock makes sure that no
 * transaction is open across the table's being added. */
static const char fix_sql[] =
    "CASE WHEN NOT is_own THEN NULL"
    " WHEN membership IS NOT NULL AND is_mendable AND c.relreplident = 'f' THEN lacking"
    " WHEN membership IS NULL AND is_fit THEN format("
    "  'LOCK TABLE %s IN SHARE MODE; ALTER PUBLICATION %I ADD TABLE ONLY %s;',"
    "  CASE c.relkind WHEN 'r' THEN 'ONLY ' ELSE '' END || c.oid::regclass, publication,"
    "  c.oid::regclass)"
    " WHEN membership IS NOT NULL AND NOT is_fit THEN format("
    "  'ALTER PUBLICATION %I DROP TABLE ONLY %s;', publication, c.oid::regclass) END";

static const char note_sql[] =
    "CASE WHEN is_matched AND c.relpersistence = 'u' THEN 'is unlogged, and so is not captured'"
    " WHEN is_matched THEN 'has generated columns, which events leave out: ' || (SELECT"
    "  string_agg(attname, ', ') FROM pg_attribute WHERE attrelid = c.oid AND attgenerated <> '') "
    "END";

static char *settings_sql(const struct link *link, const struct source_setup *setup)
{
    g_autofree char *chosen = setup ? selection_as_regex(setup->tables, false) : g_strdup("^$");
    g_autofree char *excluded = setup ? selection_as_regex(setup->tables, true) : g_strdup("^$");
    g_autofree char *chosen_literal = link_literal(link, chosen);
    g_autofree char *excluded_literal = link_literal(link, excluded);
    g_autofree char *publication = link_literal(link, setup ? setup_publication(setup) : "");
    bool is_own = setup == NULL || setup_owns(setup, "publication");

    return g_strdup_printf(
        "SELECT %s::text AS chosen, %s::text AS excluded, %s AS whole_rows, %s AS is_own,"
        " %s AS misreads_money, publication, p.puballtables AS has_all_tables, p.oid AS "
        "publication_oid, p.xmin AS "
        "publication_version"
        " FROM (SELECT %s::text AS publication) named"
        " LEFT JOIN pg_publication p ON p.pubname = publication",
        chosen_literal, excluded_literal,
        setup != NULL && config_is(setup->channel, "before", "full") ? "true" : "false",
        is_own ? "true" : "false", link->misreads_money ? "true" : "false", publication);
}

/* What keeps a table in a publication that neither lists it nor has all tables: its place in a
 * schema or below an ancestor, and theirs in the publication. The caller frees it. */
static char *ties_sql(const struct link *link)
{
    return g_strdup_printf(
        "(SELECT '+' || string_agg(concat_ws('.', d.xmin, i.xmin, r.oid, %s), '+' ORDER BY a.oid)"
        " FROM (SELECT c.oid UNION SELECT pg_partition_ancestors(c.oid)::oid) a (oid)"
        " JOIN pg_depend d ON d.classid = 'pg_class'::regclass AND d.objid = a.oid"
        "  AND d.refclassid = 'pg_namespace'::regclass"
        " LEFT JOIN pg_inherits i ON i.inhrelid = a.oid AND c.relispartition"
        " LEFT JOIN pg_publication_rel r ON r.prrelid = a.oid AND r.prpubid = publication_oid"
        " WHERE NOT has_all_tables)",
        link_publishes_schemas(link) ? "(SELECT oid FROM pg_publication_namespace"
                                       " WHERE pnnspid = d.refobjid AND pnpubid = publication_oid)"
                                     : "NULL");
}

/* It differs whenever the table has left the publication, or that has been altered. */
static char *membership_sql(const struct link *link, const struct source_setup *setup)
{
    static const char listed[] = "(SELECT r.oid::text FROM pg_publication_rel r"
                                 " WHERE r.prrelid = c.oid AND r.prpubid = publication_oid)";

    if (setup == NULL || setup_owns(setup, "publication"))
        return g_strdup_printf("%s || '@' || publication_version", listed);

    g_autofree char *publication = link_literal(link, setup_publication(setup));
    g_autofree char *ties = ties_sql(link);
    return g_strdup_printf("CASE WHEN c.oid IN (SELECT relid FROM pg_get_publication_tables(%s))"
                           " THEN coalesce(%s || '@' || publication_version,"
                           " concat('" UNLISTED "@', publication_version, %s)) END",
                           publication, listed, ties);
}

char *shape_query(const struct link *link, const struct source_setup *setup, const char *condition)
{
    g_autofree char *settings = settings_sql(link, setup);
    g_autofree char *membership = membership_sql(link, setup);

    return g_strdup_printf(
        "SELECT c.oid, ARRAY[n.nspname::text, c.relname::text, c.relkind::text,"
        "  c.relispartition::text, membership, c.relnatts::text, %s, leaves::text]::text AS shape,"
        " n.nspname || '.' || c.relname AS label, is_matched AND c.relpersistence = 'p' AS "
        "is_wanted,"
        " flaw, remedy, is_mendable, %s AS fix,"
        " CASE WHEN is_fit THEN 'ONLY ' || c.oid::regclass END AS published_name, %s AS note"
        " FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace CROSS JOIN (%s) settings,"
        "  LATERAL (SELECT " KEY_OF(
            "c") " AS key, %s AS membership OFFSET 0) identity,"
                 "  LATERAL (%s) members, LATERAL (%s) choice LEFT JOIN LATERAL (%s) flawed ON "
                 "true,"
                 "  LATERAL (SELECT is_matched AND c.relpersistence = 'p' AND flaw IS NULL AS "
                 "is_fit) fitness"
                 " WHERE c.relkind IN ('r', 'p') AND c.relpersistence <> 't' AND c.oid >= 16384"
                 "  AND c.relname !~ '^[$]GRADELY_.*[$]$' AND (%s)",
        columns_sql, fix_sql, note_sql, settings, membership, members_sql, wanted_sql, flaws_sql,
        condition);
}
