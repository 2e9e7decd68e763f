#include "connectors/postgres/trigger.h"

#include <inttypes.h>
#include <sys/random.h>

enum {
    NOTE_FIELDS = 5,
    SIGNATURE_LENGTH = 64
};

/* The client's query may hold many statements. This picks those of the trigger's kind that name
 * the table. Only plain quotes are understood, so a query with anything else that could hide a
 * semicolon is shown only if it is one statement. What might touch an account is withheld. */
static const char statement_sql[] =
    "(SELECT CASE WHEN text !~* '\\m(CREATE|ALTER|DROP)\\W+(ROLE|USER|GROUP|SUBSCRIPTION|SERVER)\\M"
    "|\\m(GRANT|REVOKE)\\s|\\mPASSWORD\\s+(E?''|[$])' THEN text END FROM (SELECT CASE"
    " WHEN length(query) > 65536 THEN NULL"
    " WHEN query ~ '[$]\\w*[$]|\\\\|--[^\\n]*[;''\"]|/[*].*[;''\"].*[*]/' THEN CASE"
    "  WHEN query ~* verb AND CASE (SELECT count(*) FROM regexp_matches(query, dollars, 'g'))"
    "   WHEN 2 THEN regexp_replace(query, dollars || '.*' || dollars, '') ELSE query END"
    "   !~ ';\\s*\\S' THEN btrim(query, E'; \\t\\r\\n') END"
    " ELSE (SELECT string_agg(btrim(part[1], E' \\t\\r\\n'), '; ')"
    "  FROM regexp_matches(query, '((?:[^;''\"]|''[^'']*''|\"[^\"]*\")+)', 'g') part"
    "  WHERE part[1] ~* verb AND (subject IS NULL OR part[1] ~* ('(^|\\W)'"
    "   || regexp_replace(replace(subject, '\"', '\"\"'), '(\\W)', '\\\\\\1', 'g') || '(\\W|$)')))"
    " END AS text FROM (SELECT current_query() AS query, '[$]\\w*[$]' AS dollars,"
    "  '^(\\s|--[^\\n]*\\n|/[*][^*]*[*]/)*' || split_part(tg_tag, ' ', 1) || '\\M'"
    "  || coalesce('.*\\m' || nullif(split_part(tg_tag, ' ', 2), '') || '\\M', '') AS verb"
    " ) given) picked)";

/* Nothing in it may make the application's DDL fail. It is idle unless the slot exists, so that a
 * copy made by pg_dump does nothing. A message is sorted by where it ends, and so may come after
 * the row that follows it: the empty one at the end takes that place. */
static const char body_format[] =
    "#variable_conflict use_variable\n"
    "DECLARE each_table record; seen record; subject text; note text;\n"
    " tables oid[]; names text[]; subjects oid[]; is_news boolean;\n"
    "BEGIN\n"
    " IF tg_tag ~ 'PUBLICATION|SUBSCRIPTION|GRANT|REVOKE|PRIVILEGES|USER|SERVER|FOREIGN "
    "DATA|REFRESH'\n"
    "  OR current_setting('cdcfs.quiet', true) = 'on' THEN RETURN; END IF;\n"
    " IF tg_event = 'sql_drop' THEN\n"
    "  SELECT array_agg(objid) FILTER (WHERE object_type = 'table'),\n"
    "    array_agg(CASE WHEN original THEN object_name END) FILTER (WHERE object_type = 'table'),\n"
    "    count(*) > 0 AND tg_tag ~ '^DROP' INTO subjects, names, is_news\n"
    "   FROM pg_event_trigger_dropped_objects() WHERE NOT is_temporary AND objsubid = 0\n"
    "    AND (original OR object_type = 'table') AND object_identity !~ '[$]GRADELY_';\n"
    "  IF tg_tag = 'DROP INDEX' THEN\n"
    "   tables := ARRAY(SELECT oid FROM pg_class WHERE relreplident = 'i'); END IF;\n"
    " ELSE\n"
    "  SELECT array_agg(c.oid) FILTER (WHERE c.oid IS NOT NULL),\n"
    "    array_agg(CASE WHEN tg_tag ~ 'TABLE' THEN c.relname::text END)\n"
    "     FILTER (WHERE c.oid IS NOT NULL), count(*) > 0 INTO subjects, names, is_news\n"
    "   FROM pg_event_trigger_ddl_commands() d LEFT JOIN pg_class c ON c.relkind IN ('r', 'p')\n"
    "    AND d.classid = 'pg_class'::regclass AND c.oid = coalesce(\n"
    "     (SELECT indrelid FROM pg_index WHERE indexrelid = d.objid), d.objid)\n"
    "   WHERE d.schema_name IS DISTINCT FROM 'pg_temp' AND NOT d.in_extension\n"
    "    AND coalesce(d.object_identity, '') !~ '[$]GRADELY_';\n"
    "  tables := ARRAY(SELECT pg_partition_ancestors(s) FROM unnest(subjects) s);\n"
    " END IF;\n"
    " IF NOT is_news OR NOT EXISTS (SELECT FROM pg_replication_slots\n"
    "  WHERE slot_name = %s AND database = current_database()) THEN RETURN; END IF;\n"
    " subjects := coalesce(subjects, '{0}');\n"
    " PERFORM set_config('cdcfs.quiet', 'on', true);\n"
    " FOR each_table IN SELECT DISTINCT id FROM unnest(subjects || tables) id ORDER BY id LOOP\n"
    "  FOR try IN 1..2 LOOP\n"
    "   SELECT * INTO seen FROM (%s) shapes;\n"
    "   EXIT WHEN seen.fix IS NULL OR try = 2;\n"
    "   BEGIN EXECUTE seen.fix; EXCEPTION WHEN OTHERS THEN NULL; END;\n"
    "  END LOOP;\n"
    "  subject := names[array_position(subjects, each_table.id)];\n"
    "  note := ARRAY[each_table.id::text, seen.shape, CASE WHEN seen.shape IS NOT NULL THEN\n"
    "    " HAS_ROWS_SQL(
        "each_table.id") " END::text,\n"
                         "   (each_table.id = ANY (subjects))::text, %s]::text;\n"
                         "  PERFORM pg_logical_emit_message(true, %s, "
                         "convert_to(encode(sha256(convert_to(\n"
                         "   note || (SELECT last_value FROM %s.key), 'UTF8')), 'hex') || note, "
                         "'UTF8'));\n"
                         " END LOOP;\n"
                         " PERFORM pg_logical_emit_message(true, 'cdcfs', '');\n"
                         " PERFORM set_config('cdcfs.quiet', 'off', true);\n"
                         "EXCEPTION WHEN OTHERS THEN\n"
                         " RAISE LOG 'cdcfs could not follow this statement: %%', SQLERRM;\n"
                         "END";

static char *body_of(const struct link *sql, const struct source_setup *setup)
{
    g_autofree char *slot = link_literal(sql, setup_slot(setup));
    g_autofree char *prefix = link_literal(sql, setup->name);
    g_autofree char *shapes = shape_query(sql, setup, "c.oid = each_table.id");
    g_autofree char *body =
        g_strdup_printf(body_format, slot, shapes, statement_sql, prefix, setup->name);

    return link_literal(sql, body);
}

/* The key is a sequence's value, which no other role may read. A table would do that too, but a
 * DBA's publication FOR ALL TABLES would send it to subscribers that do not have it. */
static int create(struct link *sql, const char *name, const char *function, struct error *error)
{
    uint64_t key;

    if (getrandom(&key, sizeof key, 0) != sizeof key)
        return error_system(error, "cannot draw a random key");
    return link_run(sql, error,
                    "SET LOCAL cdcfs.quiet = on; DROP SCHEMA IF EXISTS %1$s CASCADE;"
                    " CREATE SCHEMA %1$s; CREATE SEQUENCE %1$s.key;"
                    " REVOKE ALL ON SCHEMA %1$s FROM PUBLIC; REVOKE ALL ON %1$s.key FROM PUBLIC;"
                    " SELECT setval('%1$s.key', %2$" PRIu64 "); %3$s;"
                    " CREATE EVENT TRIGGER %1$s ON ddl_command_end EXECUTE FUNCTION %1$s.watch();"
                    " CREATE EVENT TRIGGER %1$s_drop ON sql_drop EXECUTE FUNCTION %1$s.watch();"
                    " ALTER EVENT TRIGGER %1$s ENABLE ALWAYS;"
                    " ALTER EVENT TRIGGER %1$s_drop ENABLE ALWAYS",
                    name, key >> 1 | 1, function);
}

int trigger_install(struct link *sql, const struct source_setup *setup, char key[TRIGGER_KEY_SIZE],
                    struct error *error)
{
    g_autofree char *body = body_of(sql, setup);
    g_autofree char *function = g_strdup_printf(
        "CREATE OR REPLACE FUNCTION %s.watch() RETURNS event_trigger LANGUAGE plpgsql"
        " SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '100ms'"
        " SET standard_conforming_strings = on SET quote_all_identifiers = off SET jit = off"
        " SET plan_cache_mode = force_generic_plan SET DateStyle = 'ISO, MDY'"
        " SET IntervalStyle = iso_8601 SET TimeZone = 'UTC' SET extra_float_digits = 3 AS %s",
        setup->name, body);
    g_autoptr(PGresult) state = link_query(
        sql, error,
        "SELECT current_setting('is_superuser')::boolean, (SELECT p.prosrc = %s"
        " FROM pg_event_trigger t JOIN pg_proc p ON p.oid = t.evtfoid WHERE t.evtname = '%s')",
        body, setup->name);

    *key = '\0';
    if (state == NULL || !result_is_true(state, 0, 0))
        return state != NULL ? 0 : -1;
    if (PQgetisnull(state, 0, 1)
            ? create(sql, setup->name, function, error) != 0
            : !result_is_true(state, 0, 1) &&
                  link_run(sql, error, "SET LOCAL cdcfs.quiet = on; %s", function) != 0)
        return error_wrap(error, "cannot create the event trigger %s", setup->name);

    g_autoptr(PGresult) stored =
        link_query(sql, error, "SELECT last_value FROM %s.key", setup->name);
    if (stored == NULL)
        return -1;
    g_strlcpy(key, PQgetvalue(stored, 0, 0), TRIGGER_KEY_SIZE);
    return 0;
}

int trigger_remove(struct link *sql, const struct source_setup *setup, struct error *error)
{
    return link_run(sql, error, "SET LOCAL cdcfs.quiet = on; DROP SCHEMA IF EXISTS %s CASCADE",
                    setup->name);
}

bool trigger_read_note(const char *key, struct slice message, struct trigger_note *note)
{
    if (*key == '\0' || message.length <= SIGNATURE_LENGTH)
        return false;

    g_autofree char *text =
        g_strndup(message.data + SIGNATURE_LENGTH, message.length - SIGNATURE_LENGTH);
    g_autofree char *keyed = g_strconcat(text, key, NULL);
    g_autofree char *signature = g_compute_checksum_for_string(G_CHECKSUM_SHA256, keyed, -1);
    g_auto(GStrv) fields = array_split(text);
    if (memcmp(signature, message.data, SIGNATURE_LENGTH) != 0 ||
        g_strv_length(fields) != NOTE_FIELDS)
        return false;
    *note = (struct trigger_note){
        .oid = (uint32_t)strtoul(fields[0], NULL, 10),
        .shape = fields[1],
        .had_rows = *fields[2] == 't',
        .is_subject = *fields[3] == 't',
        .sql = fields[4],
    };
    note->fields = g_steal_pointer(&fields);
    return true;
}
