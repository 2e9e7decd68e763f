#include "connectors/postgres/slot.h"

#include "connectors/postgres/resume.h"

enum {
    CREATE_PATIENCE = 20,
    IDLE_TRIES = 200,
    IDLE_PAUSE_MS = 25
};

int slot_examine(struct link *sql, const char *name, struct slot_state *state, struct error *error)
{
    g_autofree char *literal = link_literal(sql, name);
    g_autoptr(PGresult) slot =
        link_query(sql, error,
                   "SELECT plugin = 'pgoutput' AND database = current_database(),"
                   " wal_status = 'lost', active_pid, confirmed_flush_lsn,"
                   " pg_current_wal_flush_lsn(), greatest(pg_current_wal_lsn() - restart_lsn, 0),"
                   " greatest(pg_size_bytes(current_setting('max_slot_wal_keep_size')), 0)"
                   " FROM pg_replication_slots WHERE slot_name = %s",
                   literal);

    *state = (struct slot_state){0};
    if (slot != NULL && PQntuples(slot) > 0)
        *state = (struct slot_state){true,
                                     result_is_true(slot, 0, 0),
                                     result_is_true(slot, 0, 1),
                                     (int)result_number(slot, 0, 2),
                                     lsn_parse(PQgetvalue(slot, 0, 3)),
                                     lsn_parse(PQgetvalue(slot, 0, 4)),
                                     {result_number(slot, 0, 5), result_number(slot, 0, 6)}};
    return slot != NULL ? 0 : -1;
}

int slot_await_idle(struct link *sql, const char *name, struct slot_state *state,
                    struct error *error)
{
    for (int try = 0; try < IDLE_TRIES; try++) {
        if (slot_examine(sql, name, state, error) != 0)
            return -1;
        if (state->active_pid == 0) {
            task_clear_waiting_on(sql->task);
            return 0;
        }
        task_set_waiting_on(sql->task, "pid %d to let go of the slot %s", state->active_pid, name);
        if (task_wait(sql->task, -1, 0, IDLE_PAUSE_MS, error) < 0)
            return -1;
    }
    error_set(error, EBUSY, "the slot %s is in use by pid %d", name, state->active_pid);
    return error_hint(error,
                      "stop the other reader; if it is dead: SELECT pg_terminate_backend(%d);",
                      state->active_pid);
}

/* The reader is noted before the turn is confirmed, so that it cannot be a successor. A role that
 * may not end it is told so by the wait for the slot. */
int slot_evict(struct link *sql, const char *name, const struct source_setup *setup,
               struct error *error)
{
    struct slot_state state;

    if (setup->confirm_turn == NULL)
        return 0;
    if (slot_examine(sql, name, &state, error) != 0 || setup->confirm_turn(setup->turn, error) != 0)
        return -1;
    if (state.active_pid != 0)
        link_run(sql, error, "SELECT pg_terminate_backend(%d)", state.active_pid);
    return 0;
}

int slot_drop(struct link *sql, const char *name, struct error *error)
{
    g_autofree char *literal = link_literal(sql, name);
    struct slot_state state;

    if (slot_await_idle(sql, name, &state, error) != 0)
        return -1;
    return state.exists ? link_run(sql, error, "SELECT pg_drop_replication_slot(%s)", literal) : 0;
}

char *describe_lock_holder(struct link *sql, const char *condition)
{
    struct error ignored;
    g_autoptr(PGresult) holder = link_query(
        sql, &ignored,
        "SELECT CASE WHEN l.pid IS NULL THEN 'a prepared transaction (see pg_prepared_xacts)'"
        " ELSE format('the open transaction of pid %%s (user %%s, database %%s, application "
        "\"%%s\")',"
        "  l.pid, a.usename, a.datname, a.application_name) END"
        " FROM pg_locks l LEFT JOIN pg_stat_activity a ON a.pid = l.pid"
        " WHERE l.granted AND (%s) ORDER BY a.xact_start LIMIT 1",
        condition);

    return holder != NULL && PQntuples(holder) > 0 ? g_strdup(PQgetvalue(holder, 0, 0)) : NULL;
}

struct creation {
    struct link *sql;
    int pid;
    char *blocker;
};

static void look_for_blocker(void *data)
{
    struct creation *creation = data;
    g_autofree char *condition = g_strdup_printf(
        "l.transactionid IN (SELECT transactionid FROM pg_locks WHERE pid = %d AND NOT granted)",
        creation->pid);
    char *blocker = describe_lock_holder(creation->sql, condition);

    if (blocker == NULL)
        return;
    g_free(creation->blocker);
    creation->blocker = blocker;
    task_set_waiting_on(creation->sql->task, "%s", blocker);
}

PGresult *slot_create(struct link *replication, struct link *sql, const char *name,
                      bool is_temporary, struct error *error)
{
    struct creation creation = {sql, PQbackendPID(replication->connection), NULL};
    g_autofree char *identifier = link_identifier(replication, name);
    int patience = replication->patience;

    /* The server gives up by itself, also if this process dies meanwhile. */
    if (link_run(replication, error, "SET lock_timeout = '%ds'", CREATE_PATIENCE) != 0)
        return NULL;
    replication->patience = 3 * CREATE_PATIENCE;
    replication->while_waiting = look_for_blocker;
    replication->while_waiting_data = &creation;
    PGresult *created = link_query(replication, error, "CREATE_REPLICATION_SLOT %s %s", identifier,
                                   is_temporary ? "TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT"
                                                : "LOGICAL pgoutput NOEXPORT_SNAPSHOT");
    replication->while_waiting = NULL;
    replication->patience = patience;
    task_clear_waiting_on(sql->task);

    g_autofree char *blocker = creation.blocker;
    if (created == NULL && error->code == ETIMEDOUT && blocker != NULL) {
        error_set(error, ETIMEDOUT, "timed out creating a replication slot: it must wait for %s",
                  blocker);
        error_hint(error, "let that transaction end, or end it with pg_terminate_backend, and try "
                          "again");
    } else if (created == NULL) {
        error_wrap(error, "cannot create a replication slot");
    }
    return created;
}
