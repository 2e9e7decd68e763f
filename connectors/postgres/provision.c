#include "connectors/postgres/provision.h"

#include "connectors/postgres/place.h"
#include "connectors/postgres/slot.h"
#include "connectors/postgres/survey.h"
#include "connectors/postgres/trigger.h"

/* Dropping a publication locks each of its entries, so a large one is first made smaller. If a
 * table is busy, the drop is left to try all the rest. */
static int shrink_publication(struct link *sql, const struct source_setup *setup,
                              struct error *error)
{
    for (;;) {
        g_autoptr(PGresult) surplus = link_query(
            sql, error,
            "SELECT string_agg('ONLY ' || prrelid::regclass, ', ') FROM (SELECT prrelid"
            " FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid"
            " WHERE pubname = '%s' OFFSET " MOST_TABLES_SQL " LIMIT " MOST_TABLES_SQL ") part",
            setup->name);
        if (surplus == NULL || PQgetisnull(surplus, 0, 0))
            return surplus != NULL ? 0 : -1;
        if (link_run(sql, error,
                     "SET LOCAL lock_timeout = '2s'; ALTER PUBLICATION %s DROP TABLE %s",
                     setup->name, PQgetvalue(surplus, 0, 0)) != 0)
            return error->class == ERROR_FATAL ? -1 : 0;
    }
}

/* The slot goes first, since it holds WAL. */
static int release(struct link *sql, const struct source_setup *setup, struct error *error)
{
    if (slot_evict(sql, setup->name, setup, error) != 0 ||
        slot_drop(sql, setup->name, error) != 0 || trigger_remove(sql, setup, error) != 0 ||
        shrink_publication(sql, setup, error) != 0)
        return -1;
    return link_run(sql, error, "DROP PUBLICATION IF EXISTS %s", setup->name);
}

int provision_release(struct task *task, const struct source_setup *setup, struct error *error)
{
    g_autoptr(link_t) sql = link_open(task, setup->connection, LINK_SQL, error);

    return sql != NULL ? release(sql, setup, error) : -1;
}

/* Adds the tables that can be captured, as many at a time as the server has locks for. */
static int fill_publication(struct link *sql, const struct source_setup *setup, struct error *error)
{
    g_autoptr(PGresult) most = link_query(sql, error, "SELECT " MOST_TABLES_SQL);
    g_autoptr(PGresult) shapes = most != NULL ? survey_scan(sql, setup, error) : NULL;
    g_autoptr(GString) tables = g_string_new(NULL);

    for (int row = 0; row < PQntuples(shapes);) {
        g_string_truncate(tables, 0);
        for (uint64_t room = result_number(most, 0, 0); room > 0 && row < PQntuples(shapes);
             row++) {
            if (PQgetisnull(shapes, row, SHAPE_PUBLISHED_NAME))
                continue;
            g_string_append_printf(tables, "%s%s", tables->len > 0 ? ", " : "",
                                   PQgetvalue(shapes, row, SHAPE_PUBLISHED_NAME));
            room--;
        }
        if (tables->len > 0 &&
            link_run(sql, error,
                     "SET LOCAL lock_timeout = '10s'; ALTER PUBLICATION %s ADD TABLE %s",
                     setup->name, tables->str) != 0)
            return -1;
    }
    return shapes != NULL ? 0 : -1;
}

/* An explicit list, because FOR ALL TABLES would take in a table without a key. PostgreSQL 18
 * refuses UPDATEs where whole rows are logged and generated columns are not published. */
static int create_publication(struct link *sql, const struct source_setup *setup,
                              struct error *error)
{
    if (link_run(sql, error, "CREATE PUBLICATION %s WITH (publish_via_partition_root = true%s)",
                 setup->name,
                 PQserverVersion(sql->connection) >= 180000 ? ", publish_generated_columns = stored"
                                                            : "") == 0 &&
        fill_publication(sql, setup, error) == 0)
        return 0;
    return error_wrap(error, "cannot create the publication");
}

static int use_chosen_slot(struct link *sql, const char *name, uint64_t *position,
                           struct error *error)
{
    struct slot_state slot;

    if (slot_await_idle(sql, name, &slot, error) != 0)
        return -1;
    *position = slot.confirmed;
    if (slot.is_usable && !slot.is_lost)
        return 0;
    error_set(error, ENOENT, "the slot %s is missing, or has lost its changes", name);
    return error_hint(error, "create it anew, or remove `slot` from config");
}

/* The publication must be older than the slot. The catalog is read before the slot is made, so
 * that what changes in between is found by the first survey. */
static int start_afresh(struct link *replication, struct tracker *tracker, bool after_gap,
                        struct resume *resume, struct error *error)
{
    const struct source_setup *setup = tracker->setup;
    struct link *sql = tracker->sql;
    char position[LSN_SIZE];

    if (release(sql, setup, error) != 0 ||
        (setup_owns(setup, "publication") && create_publication(sql, setup, error) != 0))
        return -1;

    g_autoptr(PGresult) shapes = survey_scan(sql, setup, error);
    if (shapes == NULL)
        return -1;
    if (setup_owns(setup, "slot")) {
        g_autoptr(PGresult) slot = slot_create(replication, sql, setup->name, false, error);
        if (slot == NULL)
            return -1;
        resume->watermark = lsn_parse(PQgetvalue(slot, 0, SLOT_POINT_COLUMN));
    } else if (use_chosen_slot(sql, setup_slot(setup), &resume->watermark, error) != 0) {
        return -1;
    }
    resume->last_commit = 0;
    log_begin(tracker->output.log, g_get_real_time(), lsn_format(resume->watermark, position));
    if (tracker_start_over(tracker, shapes, after_gap, error) != 0)
        return -1;
    log_commit(tracker->output.log);
    return 0;
}

/* Asked for an earlier position than its own, a slot starts at its own without a word. */
int provision_check_slot(struct link *sql, const struct source_setup *setup,
                         const struct resume *resume, struct slot_state *slot, struct error *error)
{
    const char *name = setup_slot(setup);
    char log_end[LSN_SIZE];
    char theirs[LSN_SIZE];

    if (slot_await_idle(sql, name, slot, error) != 0)
        return -1;
    lsn_format(resume->watermark, log_end);
    if (!slot->is_usable || slot->is_lost)
        error_set(error, 0, "gap: the slot %s %s, with the changes after %s", name,
                  slot->is_lost ? "has lost its WAL (max_slot_wal_keep_size)" : "is gone", log_end);
    else if (slot->confirmed > resume->watermark)
        error_set(error, 0,
                  "gap: the log ends at %s, but the slot %s is already at %s; it was made anew or "
                  "read by another, or the state directory was restored",
                  log_end, name, lsn_format(slot->confirmed, theirs));
    else
        return 0;
    return fail_as_gap(error);
}

static int check_continuity(struct link *sql, const struct source_setup *setup,
                            const struct resume *resume, uint64_t wal_end, uint64_t *slot_position,
                            struct error *error)
{
    char log_end[LSN_SIZE];
    char theirs[LSN_SIZE];
    struct slot_state slot;

    lsn_format(resume->watermark, log_end);
    lsn_format(wal_end, theirs);
    if (wal_end < resume->watermark) {
        error_set(error, 0,
                  "gap: the log ends at %s, but the source is only at %s, so it has been restored",
                  log_end, theirs);
        return fail_as_gap(error);
    }
    if (provision_check_slot(sql, setup, resume, &slot, error) != 0 ||
        survey_need_publication(sql, setup, error) != 0)
        return error->code == ESOURCEGAP ? error_wrap(error, "the source is at %s", theirs) : -1;
    *slot_position = slot.confirmed;
    return 0;
}

int provision(struct link *replication, struct tracker *tracker, const struct checkpoint *from,
              struct resume *resume, uint64_t *slot_position, struct error *error)
{
    const struct source_setup *setup = tracker->setup;
    bool has_started = resume_parse(from, resume) || from->resume[0] != '\0';
    struct identity identity;
    uint64_t wal_end;

    if (identity_fetch(replication, &identity, &wal_end, error) != 0 ||
        site_fetch(tracker->sql, &resume->site, error) != 0)
        return -1;
    resume->misses_messages = PQserverVersion(tracker->sql->connection) < 140000;
    g_strlcpy(resume->slot, setup_slot(setup), sizeof resume->slot);
    if (has_started && slot_evict(tracker->sql, setup_slot(setup), setup, error) != 0)
        return -1;
    if (has_started && !setup->skips_gap) {
        if (identity_check(&identity, &resume->identity, error) != 0 ||
            check_continuity(tracker->sql, setup, resume, wal_end, slot_position, error) != 0)
            return -1;
        return setup_owns(setup, "slot") ? 0 : slot_drop(tracker->sql, setup->name, error);
    }

    resume->identity = identity;
    int result = start_afresh(replication, tracker, has_started, resume, error);
    *slot_position = resume->watermark;
    return result;
}
