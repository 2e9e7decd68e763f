#include "core/publish/landing.h"

#include "core/apply/tables.h"
#include "core/model/cascade.h"
#include "core/publish/notes.h"
#include "core/publish/outbox.h"
#include "core/publish/relay.h"
#include "core/publish/route.h"
#include "core/publish/rows.h"

enum {
    TURN_US = G_USEC_PER_SEC / 4,
    EVENTS_BETWEEN_LOOKS = 16 /* at the clock */
};

struct landing {
    struct table_copy copy;
    struct cursor *cursor; /* NULL until the rows are published */
    int64_t turn_ends_at;
};

void landing_free(struct landing *landing)
{
    g_clear_pointer(&landing->cursor, cursor_free);
    g_free(landing);
}

/* In a shared topic the table's changes would come apart from their transactions. And a crash
 * would lose the headers of its cascades, for which only new copies of the children make up. */
bool landing_is_possible(const struct worker *worker, const struct applied_table *table)
{
    return !worker->publication->shares_topics &&
           (worker_copies_again(worker) || schema_count_cascades_onward(table->to_copy) == 0);
}

static bool is_turn_over(const struct landing *landing)
{
    return g_get_monotonic_time() >= landing->turn_ends_at;
}

static bool has_backlog(const struct worker *worker)
{
    struct log_state log;

    log_get_state(worker->job->log, &log);
    return worker->report.position.trx + 1 < log.end.trx;
}

/* These two return 1 when all is published; 0 at the end of the turn; or -1. */

static int publish_rows(struct landing *landing, struct spool *spool, struct error *error)
{
    struct publication *publication = landing->copy.publication;
    struct slice chunk;
    uint8_t tag;
    int found;

    outbox_resume(publication, landing->copy.route->outlet);
    while ((found = spool_next(spool, &tag, &chunk, error)) > 0) {
        if (task_check(publication->worker->task, error) != 0 ||
            table_copy_add(&landing->copy, chunk, error) != 0)
            return -1;
        if (is_turn_over(landing) && has_backlog(publication->worker)) {
            outbox_suspend(publication);
            return 0;
        }
    }
    return found == 0 && outbox_finish(publication, error) == 0 ? 1 : -1;
}

static int publish_events(struct landing *landing, struct error *error)
{
    struct publication *publication = landing->copy.publication;
    struct worker *worker = publication->worker;
    const struct applied_table *table = landing->copy.route->table;
    struct relay relay = {publication, worker->report.position, .catches_up = true};
    struct event event;
    int found;

    for (uint64_t count = 1; (found = cursor_next(landing->cursor, &event, error)) > 0; count++) {
        if (event.trx > relay.reached.trx)
            return 1;
        if (count % EVENTS_BETWEEN_LOOKS == 0) {
            relay.time_used = publication->ops->time_used(publication->publisher);
            if (task_check(worker->task, error) != 0)
                return -1;
        }
        if ((tables_get(worker, event.change.schema) == table &&
             relay_take(&relay, &event, error) != 0) ||
            (event.last && outbox_finish(publication, error) != 0))
            return -1;
        if (event.last && is_turn_over(landing))
            return 0;
    }
    return found == 0 ? 1 : -1;
}

static int begin(struct publication *publication, struct applied_table *table,
                 const struct new_rows *rows, struct error *error)
{
    struct route *route = route_of(publication, table, error);

    if (route == NULL)
        return -1;
    route->is_provisional = true;
    publication->landing = g_new0(struct landing, 1);
    return table_copy_begin(&publication->landing->copy, publication, route, rows->state.schema,
                            rows->state.point, error);
}

/* Returns as the two above. An event that is refused is one that a later copy will hold. */
static int take_turn(struct landing *landing, struct applied_table *table,
                     const struct new_rows *rows, struct error *error)
{
    struct publication *publication = landing->copy.publication;

    landing->turn_ends_at = g_get_monotonic_time() + TURN_US;
    publication_renew_encoder(publication);
    if (landing->cursor == NULL) {
        int is_done = publish_rows(landing, rows->spool, error);
        if (is_done <= 0)
            return is_done;
        table_take_state(table, &rows->state);
        landing->cursor = cursor_new(publication->worker->job->log);
        if (cursor_seek_trx(landing->cursor, table->owed_from, error) != 0)
            return -1;
    }

    int is_done = publish_events(landing, error);
    if (is_done < 0 && error->class == ERROR_CONFLICT)
        error->class = ERROR_RETRY;
    return is_done;
}

/* Without the table's events, the children never hear of its cascades. */
static int end(struct publication *publication, struct applied_table *table, bool is_done,
               struct error *error)
{
    struct relay relay = {publication, .reached = publication->worker->report.position};
    g_autoptr(GList) routes = g_hash_table_get_values(publication->routes);

    g_clear_pointer(&publication->landing, landing_free);
    if (!is_done) {
        struct copy_state pending = table_pending_state(publication->worker, table);
        table_take_state(table, &pending);
    }
    for (GList *each = routes; each != NULL; each = each->next) {
        struct route *route = each->data;
        if (!route->is_provisional)
            continue;
        route->is_provisional = false;
        if ((is_done || route->table == table
                 ? notes_put_state(publication, &route->table->state, error)
                 : relay_copy_again(&relay, route->table, error)) != 0)
            return -1;
    }
    return 0;
}

static int go_on(struct publication *publication, struct applied_table *table,
                 const struct new_rows *rows, struct error *error)
{
    if (!rows->are_read)
        return LANDING_REFUSED;
    if (publication->landing == NULL && table->outdated_at > rows->state.trx)
        return LANDING_OUTDATED;
    if (publication->landing == NULL && begin(publication, table, rows, error) != 0)
        return -1;

    int is_done = take_turn(publication->landing, table, rows, error);
    if (is_done <= 0)
        return is_done < 0 ? -1 : LANDING_GOES_ON;
    return table->outdated_at > rows->state.trx ? LANDING_OUTDATED : LANDING_DONE;
}

int landing_go_on(struct worker *worker, struct applied_table *table, struct new_rows *rows,
                  struct error *error)
{
    struct publication *publication = worker->publication;
    int landing = go_on(publication, table, rows, error);

    if (landing < 0 ||
        (landing != LANDING_GOES_ON &&
         end(publication, table, landing == LANDING_DONE, error) != 0) ||
        notes_commit(publication, &worker->report.position, error) != 0)
        return -1;
    return landing;
}
