#include "connectors/postgres/precheck.h"

#include "connectors/postgres/slot.h"
#include "connectors/postgres/survey.h"

/* Each row is one check: whether it passed, what is asked for, what is wrong, and the remedy. */
static const char server_checks_sql[] =
    "SELECT passed, wanted, problem, remedy, is_right FROM (VALUES"
    " (1, current_setting('wal_level') = 'logical', 'wal_level is logical',"
    "  format('wal_level is %%s, and capture needs logical', current_setting('wal_level')),"
    "  'ALTER SYSTEM SET wal_level = logical;  then restart the server', false, true),"
    " (2, NOT pg_is_in_recovery(), 'the server is a primary', 'the server is a standby',"
    "  'point the connection at the primary', false, true),"
    " (3, (SELECT count(*) < current_setting('max_replication_slots')::int"
    "    OR bool_or(slot_name = %1$s) FROM pg_replication_slots), 'there is a slot to use',"
    "  'all replication slots are in use', format('ALTER SYSTEM SET max_replication_slots = %%s;'"
    "   || '  then restart the server', current_setting('max_replication_slots')::int + 10), "
    "false, "
    "%2$s),"
    " (4, has_database_privilege(current_database(), 'CREATE')"
    "   OR EXISTS (SELECT FROM pg_publication WHERE pubname = %3$s),"
    "  'the role may create a publication',"
    "  format('the role %%s may not create a publication', current_user),"
    "  format('GRANT CREATE ON DATABASE %%I TO %%I;', current_database(), current_user), true, "
    "%4$s)"
    ") checks (rank, passed, wanted, problem, remedy, is_right, applies) WHERE applies ORDER BY "
    "rank";

static int check_server(struct link *sql, const struct source_setup *setup,
                        struct precheck *precheck, struct error *error)
{
    g_autofree char *slot = link_literal(sql, setup_slot(setup));
    g_autofree char *publication = link_literal(sql, setup_publication(setup));
    g_autoptr(PGresult) checks = link_query(
        sql, error, server_checks_sql, slot, setup_owns(setup, "slot") ? "true" : "false",
        publication, setup_owns(setup, "publication") ? "true" : "false");

    for (int row = 0; checks != NULL && row < PQntuples(checks); row++) {
        if (result_is_true(checks, row, 0)) {
            precheck_pass(precheck, "%s", PQgetvalue(checks, row, 1));
            continue;
        }
        error_set(error, result_is_true(checks, row, 4) ? EACCES : EINVAL, "%s",
                  PQgetvalue(checks, row, 2));
        error_hint(error, "%s", PQgetvalue(checks, row, 3));
        precheck_fail(precheck, error);
    }
    return checks != NULL ? 0 : -1;
}

static void check_replication(struct link *sql, const struct source_setup *setup,
                              struct precheck *precheck)
{
    g_autofree char *role = link_identifier(sql, PQuser(sql->connection));
    struct error error;
    g_autoptr(link_t) replication =
        link_open(sql->task, setup->connection, LINK_REPLICATION, &error);

    if (replication != NULL) {
        precheck_pass(precheck, "the role may stream changes");
        return;
    }
    if (error.code == EACCES)
        error_hint(&error,
                   "ALTER ROLE %s REPLICATION;  (on a managed server, grant its "
                   "replication role)",
                   role);
    else if (error.code == EBUSY)
        error_hint(&error, "raise max_wal_senders, and restart the server");
    error_wrap(&error, "cannot stream changes");
    precheck_fail(precheck, &error);
}

static int check_chosen_slot(struct link *sql, const struct source_setup *setup,
                             struct precheck *precheck, struct error *error)
{
    g_autofree char *literal = link_literal(sql, setup_slot(setup));
    struct slot_state slot;

    if (setup_owns(setup, "slot"))
        return 0;
    if (slot_examine(sql, setup_slot(setup), &slot, error) != 0)
        return -1;
    if (slot.is_usable && !setup_owns(setup, "publication")) {
        precheck_pass(precheck, "the slot %s can be used", setup_slot(setup));
        return 0;
    }
    if (slot.is_usable) {
        error_set(error, EINVAL,
                  "a slot can be read only with a publication that is older than it");
        error_hint(error, "name the one that goes with it: publication = NAME");
    } else {
        error_set(error, ENOENT, "this database has no pgoutput slot %s", setup_slot(setup));
        error_hint(error, "SELECT pg_create_logical_replication_slot(%s, 'pgoutput');", literal);
    }
    precheck_fail(precheck, error);
    return 0;
}

static int check_publication(struct link *sql, const struct source_setup *setup,
                             struct precheck *precheck, struct error *error)
{
    int exists = survey_check_publication(sql, setup, error);

    if (exists < 0 || setup_owns(setup, "publication"))
        return exists < 0 ? -1 : 0;
    if (exists > 0) {
        precheck_pass(precheck, "the publication %s can be used", setup_publication(setup));
        return 0;
    }

    g_autofree char *identifier = link_identifier(sql, setup_publication(setup));
    error_set(error, ENOENT, "there is no publication %s", setup_publication(setup));
    return error_hint(error,
                      "CREATE PUBLICATION %s FOR TABLE ... WITH (publish_via_partition_root);  or "
                      "remove `publication` from config",
                      identifier);
}

static int mend_tables(struct link *sql, const struct source_setup *setup,
                       struct precheck *precheck, struct error *error)
{
    g_autoptr(PGresult) shapes = survey_scan(sql, setup, error);

    for (int row = 0; shapes != NULL && row < PQntuples(shapes); row++) {
        const char *remedy = PQgetvalue(shapes, row, SHAPE_REMEDY);
        if (!result_is_true(shapes, row, SHAPE_IS_MENDABLE))
            continue;
        task_set_waiting_on(sql->task, "a lock on %s", PQgetvalue(shapes, row, SHAPE_LABEL));
        if (link_run(sql, error, "SET LOCAL lock_timeout = '2s'; %s", remedy) == 0) {
            precheck_note(precheck, "done: %s", remedy);
            continue;
        }
        if (error->class == ERROR_FATAL)
            return -1;
        error_wrap(error, "cannot prepare %s", PQgetvalue(shapes, row, SHAPE_LABEL));
        error_hint(error, "as its owner, when it is not in use: %s", remedy);
        precheck_fail(precheck, error);
    }
    task_clear_waiting_on(sql->task);
    return shapes != NULL ? 0 : -1;
}

static int check_tables(struct link *sql, const struct source_setup *setup,
                        struct precheck *precheck, struct error *error)
{
    g_autoptr(PGresult) shapes = survey_scan(sql, setup, error);
    g_autoptr(GPtrArray) labels = g_ptr_array_new();
    unsigned wanted = 0;

    if (shapes == NULL)
        return -1;
    for (int row = 0; row < PQntuples(shapes); row++) {
        const char *label = PQgetvalue(shapes, row, SHAPE_LABEL);
        g_ptr_array_add(labels, (char *)label);
        wanted += result_is_true(shapes, row, SHAPE_IS_WANTED);
        if (!PQgetisnull(shapes, row, SHAPE_FLAW)) {
            survey_fail_with_flaw(shapes, row, error);
            precheck_fail(precheck, error);
        } else if (result_is_true(shapes, row, SHAPE_IS_WANTED)) {
            precheck_pass(precheck, "table %s can be captured", label);
        }
        if (!PQgetisnull(shapes, row, SHAPE_NOTE))
            precheck_note(precheck, "table %s %s", label, PQgetvalue(shapes, row, SHAPE_NOTE));
    }
    if (wanted == 0)
        precheck_note(precheck, "no table matches yet");
    return selection_check(setup->tables, labels, true, error);
}

static int check(struct link *sql, const struct source_setup *setup, bool mend,
                 struct precheck *precheck, struct error *error)
{
    precheck_pass(precheck, "connected to PostgreSQL %s",
                  PQparameterStatus(sql->connection, "server_version"));
    if (check_server(sql, setup, precheck, error) != 0)
        return -1;
    check_replication(sql, setup, precheck);
    if (!g_str_equal(PQparameterStatus(sql->connection, "is_superuser"), "on"))
        precheck_note(precheck,
                      "the role is no superuser, so there is no event trigger: new tables "
                      "are found within seconds, and ddl events have no sql");
    if (g_str_equal(PQparameterStatus(sql->connection, "server_encoding"), "SQL_ASCII"))
        precheck_note(precheck,
                      "the database is SQL_ASCII: a value that is not UTF-8 will stop the channel");
    if (check_chosen_slot(sql, setup, precheck, error) != 0 ||
        check_publication(sql, setup, precheck, error) != 0 ||
        (mend && mend_tables(sql, setup, precheck, error) != 0))
        return -1;
    return check_tables(sql, setup, precheck, error);
}

void postgres_precheck(struct task *task, const struct source_setup *setup, bool mend,
                       struct precheck *precheck)
{
    struct error error;
    g_autoptr(link_t) sql = link_open(task, setup->connection, LINK_SQL, &error);

    if (sql == NULL || check(sql, setup, mend, precheck, &error) != 0)
        precheck_fail(precheck, &error);
}
