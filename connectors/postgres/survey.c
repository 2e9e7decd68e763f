#include "connectors/postgres/survey.h"

#include "connectors/postgres/resume.h"
#include "connectors/postgres/slot.h"

enum {
    SCAN_PATIENCE = 300
};

/* Any DDL gives some catalog row a new xmin, or removes one. It is prepared, since capture waits
 * for it every second. */
#define STAMP_SQL(more)                                                                            \
    "PREPARE stamp AS SELECT count(*) || ':' || sum(xmin::text::bigint) FROM ("                    \
    " SELECT xmin FROM pg_class WHERE oid >= 16384 AND relpersistence <> 't'"                      \
    " UNION ALL SELECT xmin FROM pg_attribute WHERE attrelid >= 16384 AND attnum > 0"              \
    " UNION ALL SELECT xmin FROM pg_index WHERE indexrelid >= 16384"                               \
    " UNION ALL SELECT xmin FROM pg_inherits UNION ALL SELECT xmin FROM pg_namespace"              \
    " UNION ALL SELECT xmin FROM pg_publication UNION ALL SELECT xmin FROM pg_publication_rel"     \
    " UNION ALL SELECT xmin FROM pg_enum UNION ALL SELECT xmin FROM pg_auth_members" more          \
    ") versions;"

PGresult *survey_scan(struct link *sql, const struct source_setup *setup, struct error *error)
{
    g_autofree char *query = shape_query(sql, setup, "true");
    int patience = sql->patience;

    sql->patience = SCAN_PATIENCE;
    PGresult *shapes = link_query(sql, error, "%s ORDER BY label", query);
    sql->patience = patience;
    return shapes;
}

int survey_fail_with_flaw(const PGresult *shapes, int row, struct error *error)
{
    error_set(error, EINVAL, "table %s %s", PQgetvalue(shapes, row, SHAPE_LABEL),
              PQgetvalue(shapes, row, SHAPE_FLAW));
    return error_hint(
        error, "%s%s", PQgetvalue(shapes, row, SHAPE_REMEDY),
        result_is_true(shapes, row, SHAPE_IS_MENDABLE) ? "  or: echo prepare > control" : "");
}

int survey_check_publication(struct link *sql, const struct source_setup *setup,
                             struct error *error)
{
    g_autofree char *literal = link_literal(sql, setup_publication(setup));
    g_autofree char *identifier = link_identifier(sql, setup_publication(setup));
    g_autoptr(PGresult) found =
        link_query(sql, error,
                   "SELECT pubinsert AND pubupdate AND pubdelete AND pubtruncate"
                   " FROM pg_publication WHERE pubname = %s",
                   literal);

    if (found == NULL || PQntuples(found) == 0 || result_is_true(found, 0, 0))
        return found != NULL ? PQntuples(found) : -1;
    error_set(error, EINVAL, "the publication %s leaves out some kinds of change",
              setup_publication(setup));
    return error_hint(error,
                      "ALTER PUBLICATION %s SET (publish = 'insert, update, delete, truncate');",
                      identifier);
}

int survey_need_publication(struct link *sql, const struct source_setup *setup, struct error *error)
{
    int exists = survey_check_publication(sql, setup, error);

    if (exists != 0)
        return exists > 0 ? 0 : -1;
    error_set(error, 0, "gap: the publication %s has been dropped", setup_publication(setup));
    return fail_as_gap(error);
}

static void note_blocked(struct survey *survey, struct link *sql, const char *label, uint32_t oid,
                         const struct error *cause)
{
    g_autofree char *condition = g_strdup_printf(
        "l.mode NOT IN ('AccessShareLock', 'RowShareLock') AND l.relation = %u", oid);
    bool is_locked = link_failed_with(sql, SQLSTATE_LOCK_TIMEOUT);
    g_autofree char *holder = is_locked ? describe_lock_holder(sql, condition) : NULL;

    survey->blocked = *cause;
    if (is_locked) {
        error_set(&survey->blocked, ETIMEDOUT, "it is in use by %s",
                  holder != NULL ? holder : "another transaction");
        error_hint(&survey->blocked, "let that transaction end; cdcfs keeps trying");
    }
    error_wrap(&survey->blocked, "cannot change what is captured of %s", label);
}

/* Sights the table under the fix's own lock. */
static int run_fix(struct tracker *tracker, uint32_t oid, const char *fix, struct error *error)
{
    struct link *sql = tracker->sql;
    g_autofree char *condition = g_strdup_printf("c.oid = %u", oid);
    g_autofree char *query = shape_query(sql, tracker->setup, condition);
    g_autoptr(PGresult) fixed = link_query(
        sql, error,
        "SET LOCAL lock_timeout = '100ms'; SET LOCAL cdcfs.quiet = on; %s"
        " SELECT shape, " HAS_ROWS_SQL("shapes.oid") ", fix IS NOT NULL FROM (%s) shapes",
        fix, query);

    if (fixed == NULL)
        return -1;
    tracker->wants_scan |= PQntuples(fixed) == 0 || result_is_true(fixed, 0, 2);
    if (PQntuples(fixed) > 0) {
        const struct catalog_entry *entry = tracker_entry(tracker, oid);
        bool is_known_empty =
            !result_is_true(fixed, 0, 1) && (entry == NULL || !entry->is_captured);
        tracker_defer(tracker, &(struct sighting){oid, PQgetvalue(fixed, 0, 0),
                                                  .rows = is_known_empty ? ROWS_NONE : ROWS_SOME});
    }
    return 0;
}

static int take_row(struct survey *survey, struct tracker *tracker, const PGresult *shapes, int row,
                    struct error *error)
{
    uint32_t oid = (uint32_t)result_number(shapes, row, SHAPE_OID);
    const char *fix = PQgetvalue(shapes, row, SHAPE_FIX);

    if (*fix != '\0' && run_fix(tracker, oid, fix, error) == 0) {
        tracker->wants_scan |= !PQgetisnull(shapes, row, SHAPE_FLAW);
        return 0;
    }
    if (*fix != '\0') {
        if (error->class == ERROR_FATAL)
            return -1;
        note_blocked(survey, tracker->sql, PQgetvalue(shapes, row, SHAPE_LABEL), oid, error);
        tracker->wants_scan = true;
    } else if (!PQgetisnull(shapes, row, SHAPE_FLAW) && survey->flaw.code == 0) {
        survey_fail_with_flaw(shapes, row, &survey->flaw);
        error_wrap(&survey->flaw, "a chosen table is not being captured");
    }
    tracker_defer(tracker, &(struct sighting){oid, .shape = PQgetvalue(shapes, row, SHAPE_TEXT)});
    return 0;
}

static void note_drops(struct tracker *tracker, const PGresult *shapes)
{
    g_autoptr(GHashTable) present = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter each;
    const char *key;

    for (int row = 0; row < PQntuples(shapes); row++)
        g_hash_table_add(present, PQgetvalue(shapes, row, SHAPE_OID));
    g_hash_table_iter_init(&each, tracker->output.catalog->entries);
    while (g_hash_table_iter_next(&each, (void **)&key, NULL)) {
        if (!g_hash_table_contains(present, key))
            tracker_defer(tracker,
                          &(struct sighting){(uint32_t)strtoul(key, NULL, 10), .shape = ""});
    }
}

static int scan(struct survey *survey, struct tracker *tracker, struct error *error)
{
    int is_settled = tracker_is_settled(tracker, error);

    if (is_settled < 0 || survey_need_publication(tracker->sql, tracker->setup, error) != 0)
        return -1;
    if (is_settled == 0) {
        error_set(&survey->blocked, ETIMEDOUT,
                  "a schema change on the source is committed, but not yet visible");
        error_hint(&survey->blocked, "see whether it waits for a synchronous standby");
        tracker->wants_scan = true;
        return 0;
    }

    g_autoptr(PGresult) shapes = survey_scan(tracker->sql, tracker->setup, error);
    if (shapes == NULL && link_failed_with(tracker->sql, SQLSTATE_LOCK_TIMEOUT)) {
        survey->blocked = *error;
        tracker->wants_scan = true;
        error_wrap(&survey->blocked, "cannot read the source's catalog");
        return 0;
    }
    if (shapes == NULL)
        return -1;
    survey->flaw.code = survey->blocked.code = 0;
    tracker->wants_scan = false;
    types_forget(tracker->types);
    note_drops(tracker, shapes);
    for (int row = 0; row < PQntuples(shapes); row++) {
        if (take_row(survey, tracker, shapes, row, error) != 0)
            return -1;
    }
    return 0;
}

int survey_run(struct survey *survey, struct tracker *tracker, struct error *error)
{
    const char *stamp_sql = link_publishes_schemas(tracker->sql)
                                ? STAMP_SQL(" UNION ALL SELECT xmin FROM pg_publication_namespace")
                                : STAMP_SQL("");
    g_autoptr(PGresult) stamp =
        link_query(tracker->sql, error, "%s EXECUTE stamp", survey->stamp == NULL ? stamp_sql : "");

    if (stamp == NULL)
        return -1;
    if (!tracker->wants_scan && g_strcmp0(survey->stamp, PQgetvalue(stamp, 0, 0)) == 0)
        return 0;
    g_free(survey->stamp);
    survey->stamp = g_strdup(PQgetvalue(stamp, 0, 0));
    if (scan(survey, tracker, error) != 0)
        return -1;

    /* A table that has just been taken out for a flaw is reported by the next scan. */
    return tracker->wants_scan && survey->blocked.code == 0 ? scan(survey, tracker, error) : 0;
}
