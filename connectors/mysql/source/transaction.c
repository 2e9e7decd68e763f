#include "connectors/mysql/source/transaction.h"

#include "connectors/mysql/binlog/unpack.h"
#include "connectors/mysql/source/mark.h"
#include "connectors/mysql/source/merge.h"
#include "connectors/mysql/source/rebuild.h"
#include "connectors/mysql/source/register_ddl.h"
#include "connectors/mysql/source/unlogged.h"
#include "connectors/mysql/source/verdicts.h"

enum {
    SPACE_CHECK_EVERY = 4 << 20,
    SPOOLED_GAP = 255, /* no server's type of event; its body is a table's identity */
};

struct savepoint {
    char *name;
    uint64_t size; /* of the spool */
};

static void clear_savepoint(void *savepoint)
{
    g_free(((struct savepoint *)savepoint)->name);
}

void assembler_init(struct assembler *assembler)
{
    assembler->rows = row_decoder_new(assembler->tables, assembler->charsets);
    assembler->events = spool_new(assembler->tables->output.directory);
    assembler->writes = spool_new(assembler->tables->output.directory);
    assembler->savepoints = g_array_new(FALSE, FALSE, sizeof(struct savepoint));
    g_array_set_clear_func(assembler->savepoints, clear_savepoint);
}

void assembler_clear(struct assembler *assembler)
{
    row_decoder_free(assembler->rows);
    spool_free(assembler->events);
    spool_free(assembler->writes);
    g_clear_pointer(&assembler->savepoints, g_array_unref);
    g_free(assembler->xid);
}

static struct client *client_of(const struct assembler *assembler)
{
    return assembler->tables->dictionary.client;
}

static int log_query(struct assembler *assembler, enum binlog_type type, struct slice body,
                     struct error *error)
{
    struct table_register *tables = assembler->tables;
    g_auto(query_t) query;

    if (query_read(type, body, !assembler->start.is_open, client_of(assembler), assembler->charsets,
                   &query, error) != 0)
        return -1;
    mark_take_query(tables->output.log, &query);
    for (guint i = 0; i < query.statement.tables->len; i++) {
        const struct table_name *table =
            &g_array_index(query.statement.tables, struct table_name, i);
        if (query.statement.kind == STATEMENT_OPTIMIZE
                ? rebuild_check(tables, &query, table, error) != 0
                : merge_gap_parts(tables, table, error) != 0)
            return -1;
        if (query.statement.kind == STATEMENT_TRUNCATE)
            return register_truncate(tables, table, error);
    }
    if (query.statement.kind == STATEMENT_DDL &&
        (register_take_ddl(tables, &query, &assembler->place, error) != 0 ||
         verdicts_take_ddl(tables, &query.text, error) != 0))
        return -1;
    return unlogged_may_be_in(&query.statement) ? unlogged_log(tables, &query.statement, error) : 0;
}

static int log_gap(struct assembler *assembler, struct slice body, struct error *error)
{
    g_autofree char *identity = g_strndup(body.data, body.length);
    g_autofree char *database = NULL;
    g_autofree char *name = NULL;

    schema_split_identity(identity, &database, &name);
    return register_gap(assembler->tables, database, name, error);
}

static int log_events(struct assembler *assembler, struct spool *events, struct error *error)
{
    struct slice body;
    uint8_t type;
    int found;

    while ((found = spool_next(events, &type, &body, error)) > 0) {
        if ((type == BINLOG_INCIDENT ? register_gap_all(assembler->tables, error)
             : type == SPOOLED_GAP   ? log_gap(assembler, body, error)
             : query_is_in(type)     ? log_query(assembler, type, body, error)
                                     : rows_log(assembler->rows, type, body, error)) != 0 ||
            task_check(client_of(assembler)->task, error) != 0)
            return -1;
    }
    return found;
}

static void leave(struct assembler *assembler)
{
    assembler->is_inside = false;
    assembler->space_checked_at = 0;
    spool_cut(assembler->events, 0);
    spool_cut(assembler->writes, 0);
    g_array_set_size(assembler->savepoints, 0);
    g_clear_pointer(&assembler->xid, g_free);
    rows_forget_old_maps(assembler->rows);
}

/* Ends the transaction, and logs these events for it, unless they are NULL. */
static int finish(struct assembler *assembler, struct spool *events, struct error *error)
{
    if (events != NULL && spool_size(events) > 0) {
        assembler->is_logging = true;
        register_begin(assembler->tables, assembler->start.time, &assembler->place);
        if (log_events(assembler, events, error) != 0)
            return -1;
        log_commit(assembler->tables->output.log);
        assembler->is_logging = false;
    }
    if (!assembler->is_repeat)
        progress_add_gtid(assembler->tables->progress, &assembler->start.gtid);
    leave(assembler);
    return 0;
}

static int commit(struct assembler *assembler, struct error *error)
{
    return finish(assembler, assembler->events, error);
}

static int keep(struct assembler *assembler, enum binlog_type type, struct slice body,
                struct error *error)
{
    if (spool_add(assembler->events, (uint8_t)type, body, error) != 0)
        return -1;
    if (spool_size(assembler->events) < assembler->space_checked_at + SPACE_CHECK_EVERY)
        return 0;
    assembler->space_checked_at = spool_size(assembler->events);
    return log_check_space(assembler->tables->output.log, error);
}

static int stop_unless_tolerated(const struct assembler *assembler, const struct error *obstacle,
                                 struct error *error)
{
    if (obstacle->code == 0 || progress_is_tolerant(assembler->tables->progress))
        return 0;
    error_set(error, ESOURCEGAP, "%s", obstacle->message);
    return error_hint(
        error,
        "%s; then  echo skip-gap > control  goes on and skips nothing else, but gives "
        "each table concerned a gap event, at which appliers copy it again",
        obstacle->hint);
}

static bool is_passed_over(const struct assembler *assembler)
{
    return assembler->is_repeat || assembler->start.has_no_effect;
}

/* All of an XA transaction is kept, since other tables may be chosen by the time of its commit. */
static int take_rows(struct assembler *assembler, const struct binlog_event *event,
                     struct error *error)
{
    struct error obstacle;

    if (is_passed_over(assembler))
        return 0;

    int is_needed = rows_examine(assembler->rows, event->type, event->body, &obstacle, error);
    if (is_needed < 0 || stop_unless_tolerated(assembler, &obstacle, error) != 0)
        return -1;

    const GPtrArray *parts = rows_merged_parts(assembler->rows);
    for (guint i = 0; i < parts->len; i++) {
        if (spool_add(assembler->events, SPOOLED_GAP, slice_of_text(parts->pdata[i]), error) != 0)
            return -1;
    }
    return is_needed || assembler->start.is_xa ? keep(assembler, event->type, event->body, error)
                                               : 0;
}

/* The server has taken the name in any case, and without regard to accents. */
static char *savepoint_key(const char *name)
{
    g_autofree char *plain = g_str_to_ascii(name, "C");

    return strchr(plain, '?') == NULL ? g_ascii_strdown(plain, -1) : g_utf8_casefold(name, -1);
}

/* Forgets the events that came after the spool had this size, but for the statements. */
static int undo(struct assembler *assembler, uint64_t size, struct error *error)
{
    struct slice body;
    uint8_t type;
    int found;

    spool_cut(assembler->events, size);
    spool_cut(assembler->writes, spool_size(assembler->writes));
    while ((found = spool_next(assembler->writes, &type, &body, error)) > 0) {
        if (keep(assembler, type, body, error) != 0)
            return -1;
    }
    return found;
}

/* MariaDB does not log a savepoint that precedes the transaction's first change. */
static int roll_back_to(struct assembler *assembler, const char *name, struct error *error)
{
    g_autofree char *key = savepoint_key(name);
    GArray *savepoints = assembler->savepoints;
    guint kept = savepoints->len;

    while (kept > 0 && strcmp(g_array_index(savepoints, struct savepoint, kept - 1).name, key) != 0)
        kept--;
    g_array_set_size(savepoints, kept);
    return undo(assembler,
                kept > 0 ? g_array_index(savepoints, struct savepoint, kept - 1).size : 0, error);
}

/* One that was prepared before the channel began may have changed any table. */
static int end_xa(struct assembler *assembler, const struct statement *statement,
                  struct error *error)
{
    struct spool *events = NULL;

    if (assembler->is_repeat)
        return finish(assembler, NULL, error);
    if (assembler->start.is_open && assembler->xid != NULL) /* it had only one phase */
        return finish(assembler, statement->kind == STATEMENT_XA_COMMIT ? assembler->events : NULL,
                      error);
    if (prepared_take(assembler->prepared, statement->name, &events, error) != 0 ||
        (events == NULL && keep(assembler, BINLOG_INCIDENT, slice_of_text(""), error) != 0))
        return -1;

    int result = finish(assembler,
                        statement->kind != STATEMENT_XA_COMMIT ? NULL
                        : events != NULL                       ? events
                                                               : assembler->events,
                        error);
    spool_free(events);
    return result;
}

static int prepare_xa(struct assembler *assembler, const struct binlog_event *event,
                      struct error *error)
{
    bool has_one_phase = event->body.length > 0 && event->body.data[0] != 0;

    if (has_one_phase || assembler->is_repeat)
        return commit(assembler, error);
    if (assembler->xid == NULL)
        return binlog_fail_as_malformed("an XA PREPARE without an XA END", error);
    prepared_add(assembler->prepared, assembler->xid, &assembler->place, assembler->events);
    assembler->events = spool_new(assembler->tables->output.directory);
    return finish(assembler, NULL, error);
}

static int keep_statement(struct assembler *assembler, const struct binlog_event *event,
                          const struct query *query, struct error *error)
{
    const struct statement *statement = &query->statement;
    bool is_write = statement->kind == STATEMENT_WRITE;
    struct error obstacle = {0};

    if (statement->temporary.name != NULL) {
        register_temporary(assembler->tables, &statement->temporary);
        merge_take_temporary(assembler->tables, statement);
    }
    if (unlogged_may_be_in(statement) &&
        unlogged_examine(assembler->tables, statement, &obstacle, error) != 0)
        return -1;
    if (statement->kind == STATEMENT_DDL)
        unlogged_examine_ddl(assembler->tables, &query->text, &obstacle);
    if (stop_unless_tolerated(assembler, &obstacle, error) != 0)
        return -1;
    if (obstacle.code == 0 &&
        (statement->kind == STATEMENT_HIDDEN || (is_write && !assembler->start.is_xa)))
        return 0;
    if (obstacle.code != 0 && is_write &&
        spool_add(assembler->writes, (uint8_t)event->type, event->body, error) != 0)
        return -1;
    return keep(assembler, event->type, event->body, error);
}

static int take_change(struct assembler *assembler, const struct binlog_event *event,
                       const struct query *query, struct error *error)
{
    if (!is_passed_over(assembler) && keep_statement(assembler, event, query, error) != 0)
        return -1;
    return assembler->start.is_open ? 0 : commit(assembler, error);
}

static int take_query(struct assembler *assembler, const struct binlog_event *event,
                      struct error *error)
{
    if (query_is_begin(event->type, event->body)) {
        assembler->start.is_open = true;
        return 0;
    }

    g_auto(query_t) query;
    const struct statement *statement = &query.statement;
    if (query_read(event->type, event->body, !assembler->start.is_open, client_of(assembler),
                   assembler->charsets, &query, error) != 0)
        return -1;
    switch (statement->kind) {
    case STATEMENT_BEGIN:
        assembler->start.is_open = assembler->start.is_xa = true;
        return 0;
    case STATEMENT_COMMIT:
        return commit(assembler, error);
    case STATEMENT_ROLLBACK:
        return undo(assembler, 0, error) == 0 ? commit(assembler, error) : -1;
    case STATEMENT_SAVEPOINT:
        g_array_append_vals(
            assembler->savepoints,
            &(struct savepoint){savepoint_key(statement->name), spool_size(assembler->events)}, 1);
        return 0;
    case STATEMENT_ROLLBACK_TO:
        return roll_back_to(assembler, statement->name, error);
    case STATEMENT_XA_END:
        g_free(assembler->xid);
        assembler->xid = g_strdup(statement->name);
        return 0;
    case STATEMENT_XA_COMMIT:
    case STATEMENT_XA_ROLLBACK:
        return end_xa(assembler, statement, error);
    default:
        return take_change(assembler, event, &query, error);
    }
}

static int take_incident(struct assembler *assembler, struct error *error)
{
    struct error obstacle;

    error_set(&obstacle, EIO,
              "the server has noted an incident: changes are missing from its binlog");
    error_hint(&obstacle, "see the server's error log");
    if (!is_passed_over(assembler) &&
        (stop_unless_tolerated(assembler, &obstacle, error) != 0 ||
         keep(assembler, BINLOG_INCIDENT, slice_of_text(""), error) != 0))
        return -1;
    return assembler->start.is_open ? 0 : commit(assembler, error);
}

static bool changes_nothing(const struct binlog_event *event)
{
    switch (event->type) {
    case BINLOG_STOP:
    case BINLOG_INTVAR:
    case BINLOG_APPEND_BLOCK:
    case BINLOG_DELETE_FILE:
    case BINLOG_RAND:
    case BINLOG_USER_VAR:
    case BINLOG_BEGIN_LOAD:
    case BINLOG_ROWS_QUERY:
    case BINLOG_PREVIOUS_GTIDS:
    case BINLOG_TRANSACTION_CONTEXT:
    case BINLOG_VIEW_CHANGE:
    case BINLOG_ANNOTATE:
    case BINLOG_CHECKPOINT:
    case BINLOG_GTID_LIST:
        return true;
    default:
        return event->flags & BINLOG_IGNORABLE;
    }
}

static int take_inside(void *data, const struct binlog_event *event, struct error *error)
{
    struct assembler *assembler = data;

    if (rows_are_in(event->type))
        return take_rows(assembler, event, error);
    if (event->type == BINLOG_XID)
        return commit(assembler, error);
    if (query_is_in(event->type))
        return take_query(assembler, event, error);
    if (event->type == BINLOG_PAYLOAD)
        return unpack_transaction(event->body, take_inside, assembler, error);
    if (event->type == BINLOG_XA_PREPARE)
        return prepare_xa(assembler, event, error);
    if (event->type == BINLOG_INCIDENT)
        return take_incident(assembler, error);
    if (changes_nothing(event))
        return 0;
    return error_set(
        error, EBADMSG,
        "the binlog has an event of the type %d, which is damaged or needs a newer cdcfs",
        event->type);
}

static int begin(struct assembler *assembler, const struct binlog_start *start,
                 const struct coordinates *place, struct error *error)
{
    struct progress *progress = assembler->tables->progress;
    bool may_repeat = progress_may_repeat(progress);

    assembler->is_inside = true;
    assembler->start = *start;
    assembler->place = *place;
    assembler->is_repeat = may_repeat && gtids_have(progress->gtids, &start->gtid);
    if (!may_repeat || start->gtid.number != 0)
        return 0;
    error_set(error, EIO, "the server has changed, and has a transaction without a GTID");
    return progress_fail_as_gap(error);
}

int assembler_take(struct assembler *assembler, const struct binlog_event *event,
                   const struct coordinates *end, struct error *error)
{
    struct binlog_start start;
    bool starts = binlog_event_starts(event, &start);

    /* A transaction that a crash of the server has cut short is simply followed by a new file. */
    if (assembler->is_inside && (starts || binlog_event_lists_gtids(event)))
        leave(assembler);
    if (assembler->is_inside)
        return take_inside(assembler, event, error);
    if (!starts && changes_nothing(event))
        return 0;
    /* An incident may stand by itself. */
    if (!starts)
        start = (struct binlog_start){.time = event->seconds * G_TIME_SPAN_SECOND};

    struct coordinates place = *end;
    place.offset -= event->size;
    if (begin(assembler, &start, &place, error) != 0)
        return -1;
    return starts ? 0 : take_inside(assembler, event, error);
}
