#include "core/publish/rows.h"

#include "core/apply/newcomer.h"
#include "core/apply/tables.h"
#include "core/apply/trail.h"
#include "core/engine/snapshot.h"
#include "core/model/bulk.h"
#include "core/publish/notes.h"
#include "core/publish/outbox.h"
#include "core/publish/route.h"
#include "core/publish/sweep.h"
#include "core/publish/tenants.h"

enum {
    CHUNK_SIZE = 256 << 10
};

static int stop_at_first(void *is_found, const struct message *message,
                         struct error *error G_GNUC_UNUSED)
{
    *(bool *)is_found = message->value.data != NULL;
    return *(bool *)is_found;
}

/* Whether the topic has records that would be taken for this table's. Returns 1 or 0, or -1. */
static int has_records(struct publication *publication, const struct route *route,
                       struct error *error)
{
    bool is_found = false;
    struct topic_scan scan = {.take = stop_at_first, .data = &is_found};

    if (publication->shares_topics || route->table->projection->has_tag)
        return tenants_have_table(publication, route, error);
    if (publication->ops->scan(publication->publisher, route->outlet->topic, &scan, error) != 0)
        return -1;
    return is_found;
}

/* A topic with other records is read only by an applier that is new there and has no tag. */
static int check_is_free(struct publication *publication, const struct route *route,
                         struct error *error)
{
    int is_taken = copy_may_find_rows(publication->worker, route->table) ||
                           route->table->projection->has_tag ||
                           (publication->shares_topics && route->outlet->count > 0)
                       ? 0
                       : has_records(publication, route, error);

    if (is_taken <= 0)
        return is_taken;
    error_set(error, ENOTEMPTY, "the topic %s already has records of %s", route->outlet->name,
              route->shown->label);
    return error_hint(error, "set `copy = replace` to have consumers forget their rows first, "
                             "`copy = merge` to add the source's, or `copy = no` to publish only "
                             "changes; or choose another `topic`, or give each applier a `tag`");
}

int rows_check_table(struct worker *worker, struct applied_table *table,
                     const struct schema *schema, struct precheck *precheck, struct error *error)
{
    struct publication *publication = worker->publication;
    struct route *route = route_of(publication, table, error);

    if (route == NULL || route_bind(publication, route, schema, error) != 0)
        return -1;
    if (route_has_topic(route))
        return check_is_free(publication, route, error) == 0 ? 1 : -1;
    precheck_note(precheck, "the topic %s would be created for %s", route->outlet->name,
                  schema->label);
    return 0;
}

static int add(struct table_copy *copy, enum op op, struct slice row, struct error *error)
{
    copy->event.change = (struct change){op, copy->route->shown, .after = row};
    return outbox_add(copy->publication, copy->route, &copy->event, NULL, error);
}

/* For formats that have no `reset`. Consumers that go by keys get tombstones. The others get a
 * truncate; or a gap, where that could overtake the new rows in another partition. */
static int forget_rows(struct table_copy *copy, struct error *error)
{
    struct publication *publication = copy->publication;
    struct route *route = copy->route;
    bool is_spread = publication->spread == SPREAD_BY_KEY && route->shown->has_key &&
                     route->outlet->topic->partitions > 1;
    bool takes_tombstones = route->outlet->topic->is_compacted ||
                            (!publication->shares_topics &&
                             config_is(publication->worker->job->config, "format", "debezium"));

    if (takes_tombstones && sweep_topic(publication, route, NO_NUMBER, error) != 0)
        return -1;
    return add(copy, is_spread ? OP_GAP : OP_TRUNCATE, (struct slice){0}, error);
}

static int reset(struct table_copy *copy, struct error *error)
{
    struct publication *publication = copy->publication;
    struct route *route = copy->route;
    const struct config *config = publication->worker->job->config;
    int has_rows = route->has_published;

    if (config_is(config, "copy", "merge"))
        return 0;
    if (publication->has_row_keys && !has_rows && config_is(config, "copy", "replace"))
        has_rows = has_records(publication, route, error);
    if (has_rows < 0 || (publication->has_row_keys && has_rows && forget_rows(copy, error) != 0))
        return -1;
    return add(copy, OP_RESET, (struct slice){0}, error);
}

int table_copy_add(struct table_copy *copy, struct slice chunk, struct error *error)
{
    g_autoptr(GString) row = g_string_new(NULL);
    struct projection *projection = copy->route->table->projection;

    for (struct reader lines = reader_of(chunk); reader_has_more(&lines);) {
        struct slice projected;
        bulk_take_row(&lines, projection->from->columns->len, g_string_truncate(row, 0));

        int passes = projection_row(projection, slice_of(row), &projected, error);
        if (passes < 0 || (passes > 0 && add(copy, OP_SNAPSHOT, projected, error) != 0) ||
            notes_commit_if_old(copy->publication, error) != 0)
            return -1;
    }
    return 0;
}

static int add_rows(struct table_copy *copy, struct snapshot *snapshot, struct error *error)
{
    struct worker *worker = copy->publication->worker;
    g_autoptr(GString) chunk = g_string_new(NULL);
    int count;

    while ((count = worker->source->snapshot->read(snapshot, chunk, CHUNK_SIZE, error)) > 0) {
        if (table_copy_add(copy, slice_of(chunk), error) != 0)
            return -1;
        bytes_reset(&chunk, CHUNK_SIZE);
        worker->report.rows_copied += (uint64_t)count;
        worker_report(worker);
    }
    return count;
}

int table_copy_begin(struct table_copy *copy, struct publication *publication, struct route *route,
                     const struct schema *schema, const char *point, struct error *error)
{
    struct applied_table *table = route->table;
    struct copy_state pending = table_pending_state(publication->worker, table);

    *copy = (struct table_copy){publication, route,
                                .event = {.offset = NO_NUMBER,
                                          .trx = NO_NUMBER,
                                          .time = g_get_real_time(),
                                          .position = point,
                                          .trail = ""}};
    if (route_open(publication, route, schema, error) != 0 ||
        check_is_free(publication, route, error) != 0 ||
        notes_change_state(publication, table, &pending, error) != 0 ||
        trail_take(publication->worker, table, &copy->event, error) != 0)
        return -1;
    publication_renew_encoder(publication);
    return schema->columns->len > 0 ? reset(copy, error)
                                    : add(copy, OP_DDL, (struct slice){0}, error);
}

/* A table that the source no longer has is published as dropped, if consumers know of it. */
static int publish(struct copier *copier, struct route *route, const struct schema *found,
                   struct error *error)
{
    struct publication *publication = copier->worker->publication;
    const struct applied_table *table = route->table;
    g_autoptr(schema_ref_t) gone = table_source_name(table, table->to_copy->dialect);
    struct table_copy copy;

    if (found == NULL && !route->has_published)
        return 0;
    if (table_copy_begin(&copy, publication, route, found != NULL ? found : gone,
                         copier->snapshot->point, error) != 0 ||
        (found != NULL && add_rows(&copy, copier->snapshot, error) != 0))
        return -1;
    return outbox_finish(publication, error);
}

int rows_copy_table(struct copier *copier, struct applied_table *table, struct error *error)
{
    struct worker *worker = copier->worker;
    struct publication *publication = worker->publication;
    struct route *route = route_of(publication, table, error);
    bool starts_empty = !table_is_ours(worker, table) && newcomer_arrival(worker, table) != 0;
    bool has_rows = copy_takes_rows(worker, table) && !starts_empty;
    g_autoptr(schema_ref_t) found = NULL;

    if (route == NULL ||
        (has_rows ? copier_open_table(copier, table->to_copy, false, &found, error) != 0 ||
                        publish(copier, route, found, error) != 0
                  : route_open(publication, route, table->to_copy, error) != 0))
        return -1;

    struct copy_state state = copier_state_after(copier, table, NULL, has_rows);
    if (notes_change_state(publication, table, &state, error) != 0)
        return -1;
    return notes_commit(publication, &worker->report.position, error);
}
