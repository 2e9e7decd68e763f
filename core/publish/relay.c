#include "core/publish/relay.h"

#include "core/apply/newcomer.h"
#include "core/apply/refusal.h"
#include "core/apply/resolver.h"
#include "core/apply/tables.h"
#include "core/apply/trail.h"
#include "core/model/cascade.h"
#include "core/publish/cascades.h"
#include "core/publish/notes.h"
#include "core/publish/outbox.h"
#include "core/publish/route.h"
#include "core/publish/sweep.h"

int relay_commit(struct relay *relay, struct error *error)
{
    if (notes_commit(relay->publication, &relay->reached, error) != 0)
        return -1;
    relay->publication->worker->report.position = relay->reached;
    relay->time_used = 0;
    return 0;
}

/* Commits the part of the transaction that precedes the event. */
static int split_before(struct relay *relay, const struct event *event,
                        const struct outlet_topic *going_on, struct error *error)
{
    if (!relay->catches_up)
        relay->publication->part = (struct part){event->offset, g_str_hash(event->position)};
    if (outbox_break_off(relay->publication, going_on, error) != 0)
        return -1;
    return relay_commit(relay, error);
}

/* The copy will hold this event, and the rest of its transaction. */
static int copy_again(struct relay *relay, struct applied_table *table, const struct schema *schema,
                      struct error *error)
{
    struct worker *worker = relay->publication->worker;
    struct copy_state pending = table_pending_state(worker, table);

    if (table->is_aside) {
        table->outdated_at = relay->reached.trx + 1;
        return 0;
    }
    table_want_copy(worker, table, schema);
    return notes_change_state(relay->publication, table, &pending, error);
}

int relay_copy_again(struct relay *relay, struct applied_table *table, struct error *error)
{
    g_autoptr(schema_ref_t) name = table_source_name(table, "");

    return copy_again(relay, table, table->latest != NULL ? table->latest : name, error);
}

/* All tables that have had records in it are copied again. */
static int make_up_for_topic(struct relay *relay, struct error *error)
{
    const struct route *lost = relay->route;
    GHashTableIter each;
    struct route *route;

    g_hash_table_iter_init(&each, relay->publication->routes);
    while (g_hash_table_iter_next(&each, NULL, (void **)&route)) {
        if (route->outlet != lost->outlet || !route->has_published)
            continue;

        g_autoptr(schema_ref_t) name = table_source_name(route->table, lost->shown->dialect);
        if (copy_again(relay, route->table, name, error) != 0)
            return -1;
    }
    return 0;
}

/* Returns 1; 0 if the topic has been deleted, and a copy will hold the event; or -1. */
static int open_route(struct relay *relay, const struct event *event, struct error *error)
{
    struct publication *publication = relay->publication;
    struct worker *worker = publication->worker;
    const struct schema *schema = event->change.schema;

    relay->route = relay->route != NULL ? relay->route : route_of(publication, relay->table, error);
    if (relay->route == NULL || route_bind(publication, relay->route, schema, error) != 0 ||
        (!trail_is_current(relay->table, event) &&
         trail_take(worker, relay->table, event, error) != 0))
        return -1;
    if (route_has_topic(relay->route))
        return 1;
    if (worker_copies(worker) && make_up_for_topic(relay, error) != 0)
        return -1;
    if (relay->table->state.is_pending)
        return 0;
    return route_open(publication, relay->route, schema, error) == 0 ? 1 : -1;
}

/* Returns 1 and the event as consumers get it; 0 if the rules leave it out; or -1. */
static int project(const struct route *route, const struct event *event, struct event *shown,
                   struct error *error)
{
    struct projection *projection = route->table->projection;
    int passes = 1;

    *shown = *event;
    if (event->change.op < OP_TRUNCATE)
        passes = projection_change(projection, &event->change, &shown->change, error);
    shown->change.schema = route->shown;
    if (route->is_reshaped)
        shown->change.sql = (struct slice){0};
    return MIN(passes, 1);
}

/* A compacted topic takes no truncate, which has no key. */
static int publish(struct relay *relay, const struct event *event, struct error *error)
{
    struct publication *publication = relay->publication;
    struct event shown;
    int passes = open_route(relay, event, error);

    if (passes <= 0 || (passes = project(relay->route, event, &shown, error)) <= 0)
        return passes;

    struct route *route = relay->route;
    bool sweeps = event->change.op == OP_TRUNCATE && route->outlet->topic->is_compacted;
    if ((sweeps || relay->time_used >= TIME_TO_SPLIT) &&
        split_before(relay, event, route->outlet, error) != 0)
        return -1;
    if (sweeps)
        return sweep_topic(publication, route, event->trx, error);

    g_autoptr(GString) cascade = relay->owes_cascade ? g_string_new(NULL) : NULL;
    relay->owes_cascade = false;
    if (cascade != NULL && cascades_put_header(publication, route, event, cascade, error) != 0)
        return -1;
    return outbox_add(publication, route, &shown, cascade, error);
}

/* The log holds all rows of a table that was created after the applier's place. Returns 1 if it is
 * such a one; 0 if it needs a copy; or -1. */
static int admit(struct relay *relay, const struct schema *schema, struct error *error)
{
    struct worker *worker = relay->publication->worker;
    struct applied_table *table = relay->table;
    struct copy_state state = table_pending_state(worker, table);

    if (table->to_copy != NULL || (schema->columns->len == 0 && !table_is_ours(worker, table)))
        return 0;

    int is_new = table_is_ours(worker, table) ? 0
                 : worker_copies(worker)      ? newcomer_is_one(worker, schema, error)
                                              : 1;
    if (is_new == 0)
        table_want_copy(worker, table, schema);
    if (is_new <= 0)
        return is_new;
    state.is_pending = false;
    return notes_change_state(relay->publication, table, &state, error) == 0 ? 1 : -1;
}

static int take_gap(struct relay *relay, const struct event *event, struct error *error)
{
    struct worker *worker = relay->publication->worker;

    if (worker_copies_again(worker))
        return copy_again(relay, relay->table, event->change.schema, error);
    return relay->skips ? publish(relay, event, error) : refuse_gap(worker, event, error);
}

static bool is_put_off(const struct relay *relay)
{
    return relay->table->is_aside && !relay->catches_up;
}

static int take(struct relay *relay, const struct event *event, struct error *error)
{
    struct worker *worker = relay->publication->worker;
    const struct config *config = worker->job->config;
    const struct change *change = &event->change;
    bool was_followed = table_is_followed(worker, relay->table);

    /* A channel logs the DDL even of tables that it does not capture. */
    if (!relay->table->is_selected || is_put_off(relay) ||
        table_copy_holds(worker, relay->table, event) ||
        (change->op == OP_DDL && !apply_job_captures(worker->job, change->schema)))
        return 0;
    if (relay->skips && change->op < OP_GAP)
        resolver_note_skipped(worker->resolver, event);
    if (relay->skips && (change->op != OP_GAP || !was_followed))
        return 0;

    int is_followed = was_followed ? 1 : admit(relay, change->schema, error);
    if (is_followed <= 0 || !(worker->applied_ops >> change->op & 1))
        return MIN(is_followed, 0);
    if (change->op == OP_GAP)
        return take_gap(relay, event, error);
    if (change->op == OP_DDL && was_followed && config_is(config, "ddl", "stop"))
        return refuse_ddl(event, error);
    if (change->op == OP_DDL && config_is(config, "ddl", "ignore"))
        return 0;
    return publish(relay, event, error);
}

/* The parent's record is put off, and would be lost in a crash. */
static int make_provisional(struct publication *publication, struct applied_table *child,
                            struct error *error)
{
    struct route *route = route_of(publication, child, error);

    if (route == NULL || route->is_provisional)
        return route != NULL ? 0 : -1;
    route->is_provisional = true;
    return notes_put_state(publication, &child->state, error);
}

/* No record tells of the parent's change, so it is a gap in the children. */
static int make_up_for_cascade(struct relay *relay, const struct event *event, struct error *error)
{
    struct worker *worker = relay->publication->worker;
    g_autoptr(GPtrArray) children = cascades_find_children(worker, event);

    for (guint i = 0; i < children->len; i++) {
        struct applied_table *child = children->pdata[i];
        if (table_copy_holds(worker, child, event))
            continue;
        if (is_put_off(relay) && table_is_owed(relay->table, event->trx)) {
            if (make_provisional(relay->publication, child, error) != 0)
                return -1;
            continue;
        }

        g_autoptr(schema_ref_t) name = table_source_name(child, event->change.schema->dialect);
        struct event gap = {{OP_GAP, .schema = name}, .trx = event->trx};
        if ((worker_copies_again(worker) ? relay_copy_again(relay, child, error)
                                         : refuse_gap(worker, &gap, error)) != 0)
            return -1;
    }
    return 0;
}

/* A transaction is split before a record if possible, since its topic is then known to go on. */
int relay_take(struct relay *relay, const struct event *event, struct error *error)
{
    const struct schema *schema = event->change.schema;

    if (relay->table == NULL || relay->table_id != schema->table_id) {
        relay->table_id = schema->table_id;
        relay->table = tables_get(relay->publication->worker, schema);
        relay->route = NULL;
    }
    relay->owes_cascade = schema->cascades->len > 0 && !relay->skips &&
                          (relay->publication->worker->applied_ops >> event->change.op & 1) &&
                          change_sets_off_cascade(&event->change);
    if (take(relay, event, error) != 0 ||
        (relay->owes_cascade && make_up_for_cascade(relay, event, error) != 0))
        return -1;
    if (relay->time_used < TIME_TO_SPLIT * 1.25 || event->last)
        return 0;

    struct event next = {.offset = event->offset + 1, .position = event->position};
    return split_before(relay, &next, NULL, error);
}
