#include "connectors/mysql/source/locate.h"

#include "connectors/mysql/source/server.h"
#include "core/engine/source.h"

static int open_at(const struct locator *locator, struct coordinates place, uint64_t offset,
                   struct error *error)
{
    place.offset = offset;
    binlog_close(locator->binlog);
    if (binlog_open(locator->binlog, locator->client->task, locator->connection, &place, error) !=
        0)
        return -1;
    if (strcmp(dump_client(locator->binlog->dump)->identity, locator->client->identity) == 0)
        return 0;
    error_set(error, EAGAIN, "two connections to %s have reached different servers",
              locator->client->server);
    return error_hint(error, "name one server in the url, not a balancer");
}

/* Opens a file, and adds the ids of the transactions that came before it. */
static int enter_file(const struct locator *locator, const struct coordinates *file,
                      struct gtids *before, struct error *error)
{
    struct binlog_event event;

    if (open_at(locator, *file, BINLOG_FIRST_OFFSET, error) != 0 ||
        binlog_await(locator->binlog, &event, error) != 0)
        return -1;
    if (binlog_event_lists_gtids(&event) && gtids_add_listed(before, event.body))
        return 0;
    error_set(error, EIO, "%s does not start with a list of GTIDs", file->file);
    return progress_fail_as_gap(error);
}

static bool is_before(const struct locator *locator, const struct coordinates *place)
{
    return coordinates_compare(&locator->binlog->position, place) < 0;
}

static void take_server(const struct locator *locator)
{
    struct progress *progress = locator->progress;

    progress->is_mariadb = locator->client->is_mariadb;
    g_strlcpy(progress->origin, locator->client->origin, sizeof progress->origin);
    g_strlcpy(progress->identity, locator->client->identity, sizeof progress->identity);
}

static void stand_after_latest(const struct locator *locator)
{
    locator->progress->position = locator->binlog->position;
    binlog_anchor(locator->binlog, &locator->progress->anchor);
}

/* The server's own GTID set may lag behind its position, so the last file is read from its start.
 */
static int read_up_to(const struct locator *locator, const struct coordinates *end,
                      struct error *error)
{
    struct progress *progress = locator->progress;
    struct binlog_event event;
    struct binlog_start start;

    if (enter_file(locator, end, progress->gtids, error) != 0)
        return -1;
    for (stand_after_latest(locator); is_before(locator, end); stand_after_latest(locator)) {
        if (binlog_await(locator->binlog, &event, error) != 0)
            return -1;
        if (binlog_event_starts(&event, &start))
            progress_add_gtid(progress, &start.gtid);
    }
    return 0;
}

/* MariaDB can say what is committed, which leaves out what only waits in the binlog. */
int locate_present(const struct locator *locator, struct error *error)
{
    struct progress *progress = locator->progress;
    struct client *client = locator->client;
    struct coordinates end = {.epoch = progress->position.epoch + 1};
    int has_gtids = server_has_gtids(client, error);

    if (has_gtids < 0 ||
        (client->is_mariadb ? server_snapshot_place : server_binlog_end)(client, &end, error) != 0)
        return -1;
    progress_clear(progress);
    *progress = (struct progress){.generation = progress->generation,
                                  .gtids = gtids_new(client->is_mariadb),
                                  .has_gtids = has_gtids};
    take_server(locator);
    task_set_waiting_on(client->task, "the server to send %s", end.file);
    int result = read_up_to(locator, &end, error);
    task_clear_waiting_on(client->task);
    if (result != 0 && binlog_is_unreadable(error)) {
        error_wrap(error, "cannot read %s to its end", end.file);
        error_hint(error, "run FLUSH BINARY LOGS on the server, and try again");
    }
    return result;
}

static int fail(const struct locator *locator, const char *cause, struct error *error)
{
    struct coordinates end = {.epoch = 1};
    char ours[POSITION_SIZE];
    char theirs[POSITION_SIZE];

    if (server_binlog_end(locator->client, &end, error) != 0)
        return -1;
    error_set(error, EIO, "%s; the log ends at %s, and %s is at %s", cause,
              coordinates_format(&locator->progress->position, ours), locator->client->server,
              coordinates_format(&end, theirs));
    return progress_fail_as_gap(error);
}

static int go_on_from_anchor(const struct locator *locator, struct error *error)
{
    const struct progress *progress = locator->progress;
    struct binlog_event event;
    struct anchor found = {0};

    if (open_at(locator, progress->position, progress->anchor.offset, error) != 0)
        return -1;
    if (binlog_await(locator->binlog, &event, error) == 0)
        binlog_anchor(locator->binlog, &found);
    else if (!binlog_is_unreadable(error))
        return -1;
    if (found.hash != progress->anchor.hash || found.offset != progress->anchor.offset)
        return fail(locator, "the binlog has been reset, restored or replaced", error);
    while (is_before(locator, &progress->position)) {
        if (binlog_await(locator->binlog, &event, error) != 0)
            return -1;
    }
    return 0;
}

/* Returns 1 or 0, or -1. */
static int can_go_by_gtid(const struct locator *locator, struct error *error)
{
    const struct progress *progress = locator->progress;

    if (!progress->has_gtids || gtids_are_empty(progress->gtids) ||
        progress->is_mariadb != locator->client->is_mariadb)
        return 0;
    return server_has_gtids(locator->client, error);
}

/* Nothing is missing if the oldest file starts just where the purged one was left. */
static int go_on_after_purge(const struct locator *locator, const struct coordinates *oldest,
                             struct error *error)
{
    const struct progress *progress = locator->progress;
    g_autoptr(gtids_t) before = gtids_new(progress->is_mariadb);
    int can = can_go_by_gtid(locator, error);

    if (can < 0 || (can > 0 && enter_file(locator, oldest, before, error) != 0))
        return -1;
    if (can == 0 || coordinates_compare(oldest, &progress->position) <= 0 ||
        !gtids_include(before, progress->gtids) || !gtids_include(progress->gtids, before))
        return fail(locator, "the binlog has been purged or reset", error);
    stand_after_latest(locator);
    return 0;
}

static struct gtids *fetch_gtids(const struct locator *locator, const char *variable,
                                 struct error *error)
{
    g_autofree char *text = server_value(locator->client, variable, error);
    struct gtids *gtids = text != NULL ? gtids_parse(locator->client->is_mariadb, text) : NULL;

    if (text != NULL && gtids == NULL)
        error_set(error, EPROTO, "%s is no set of GTIDs", variable);
    return gtids;
}

/* MariaDB's numbers say nothing of holes, so the very transactions that were read last must be in
 * this binlog. `met` has those before the open file. Returns 1 or 0, or -1. */
static int meet_latest(const struct locator *locator, struct gtids *met,
                       const struct coordinates *end, struct error *error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct binlog_event event;
    struct binlog_start start;

    gtids_format(locator->progress->gtids, text);

    g_autoptr(gtids_t) wanted = gtids_parse(true, text->str);
    for (gtids_strike(wanted, met); !gtids_are_empty(wanted); gtids_strike(wanted, met)) {
        if (!is_before(locator, end))
            return 0;
        if (binlog_await(locator->binlog, &event, error) != 0)
            return -1;
        if (binlog_event_starts(&event, &start))
            gtids_add(met, &start.gtid);
    }
    return 1;
}

/* Enters the newest file that nothing unread precedes. Returns 1 or 0, or -1. */
static int enter_first_needed(const struct locator *locator, const GArray *files,
                              struct error *error)
{
    const struct progress *progress = locator->progress;
    const struct coordinates *end = &g_array_index(files, struct coordinates, files->len - 1);

    for (guint i = files->len; i-- > 0;) {
        const struct coordinates *file = &g_array_index(files, struct coordinates, i);
        g_autoptr(gtids_t) before = gtids_new(progress->is_mariadb);
        if (enter_file(locator, file, before, error) != 0)
            return -1;
        if (!gtids_include(progress->gtids, before))
            continue;
        if (!progress->is_mariadb)
            return 1;

        int is_met = meet_latest(locator, before, end, error);
        return is_met > 0 && enter_file(locator, file, before, error) != 0 ? -1 : is_met;
    }
    return 0;
}

static int fail_over(const struct locator *locator, struct error *error)
{
    struct progress *progress = locator->progress;
    int can = can_go_by_gtid(locator, error);

    if (can <= 0)
        return can < 0 ? -1
                       : fail(locator, "the server has changed, and there are no GTIDs to go by",
                              error);

    bool is_mariadb = progress->is_mariadb;
    g_autoptr(gtids_t) executed =
        fetch_gtids(locator, is_mariadb ? "@@gtid_binlog_pos" : "@@global.gtid_executed", error);
    g_autoptr(gtids_t) purged =
        executed != NULL ? fetch_gtids(locator, is_mariadb ? "''" : "@@global.gtid_purged", error)
                         : NULL;
    g_autoptr(GArray) files =
        purged != NULL ? server_binlog_files(locator->client, progress->position.epoch + 1, error)
                       : NULL;
    if (files == NULL)
        return -1;
    if (files->len == 0 || !gtids_include(executed, progress->gtids))
        return fail(locator, "the server has changed, and lacks transactions that were captured",
                    error);

    int is_found =
        gtids_include(progress->gtids, purged) ? enter_first_needed(locator, files, error) : 0;
    if (is_found <= 0)
        return is_found < 0 ? -1
                            : fail(locator,
                                   "the server has changed, and its binlog lacks "
                                   "transactions that are needed",
                                   error);

    bool has_doubts = progress_has_doubts(progress);
    stand_after_latest(locator);
    progress->repeats_until.epoch = progress->position.epoch;
    if (server_binlog_end(locator->client, &progress->repeats_until, error) != 0)
        return -1;
    if (has_doubts)
        progress->doubts_until = progress->repeats_until;
    return 0;
}

static int go_on_here(const struct locator *locator, struct error *error)
{
    const struct coordinates *position = &locator->progress->position;
    g_autoptr(GArray) files = server_binlog_files(locator->client, position->epoch, error);

    if (files == NULL)
        return -1;
    for (guint i = 0; i < files->len; i++) {
        const struct coordinates *end = &g_array_index(files, struct coordinates, i);
        if (strcmp(end->file, position->file) != 0)
            continue;
        return end->offset >= position->offset
                   ? go_on_from_anchor(locator, error)
                   : fail(locator, "the binlog has been reset, or has lost its end", error);
    }
    return files->len > 0
               ? go_on_after_purge(locator, (struct coordinates *)(void *)files->data, error)
               : fail(locator, "the binlog is gone", error);
}

/* A server that keeps its origin may reuse its GTIDs after a restore, so they prove nothing there.
 */
int locate_progress(const struct locator *locator, struct error *error)
{
    bool is_same = strcmp(locator->progress->origin, locator->client->origin) == 0;

    if ((is_same ? go_on_here : fail_over)(locator, error) != 0)
        return -1;
    take_server(locator);
    return 0;
}
