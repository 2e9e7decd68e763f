#include "core/service/mirror.h"

#include "core/engine/snapshot.h"
#include "core/model/bulk.h"
#include "core/model/cascade.h"
#include "core/service/heading.h"
#include "core/service/intake.h"

enum {
    CHUNK_SIZE = 256 << 10
};

static void wake(void *mirror)
{
    task_wake(((struct mirror *)mirror)->task);
}

void mirror_init(struct mirror *mirror, struct feed *feed, const struct job *job, struct task *task,
                 struct rowset **rows)
{
    *mirror = (struct mirror){feed,
                              job,
                              task,
                              rows,
                              g_new0(struct reflection, feed->followed->len),
                              cursor_new(feed->log),
                              .values = g_array_new(FALSE, FALSE, sizeof(struct datum))};
    for (guint i = 0; i < feed->followed->len; i++)
        mirror->reflections[i].key = g_string_new(NULL);
    log_watch(feed->log, wake, mirror);
}

void mirror_clear(struct mirror *mirror)
{
    log_unwatch(mirror->feed->log, mirror);
    for (guint i = 0; i < mirror->feed->followed->len; i++) {
        schema_unref(mirror->reflections[i].schema);
        g_string_free(mirror->reflections[i].key, TRUE);
    }
    g_free(mirror->reflections);
    cursor_free(mirror->cursor);
    g_array_unref(mirror->values);
}

static bool has_same_columns(const struct schema *a, const struct schema *b)
{
    bool is_same = a->columns->len == b->columns->len;

    for (guint i = 0; is_same && a->fingerprint != b->fingerprint && i < a->columns->len; i++) {
        const struct column *one = schema_column(a, i);
        const struct column *other = schema_column(b, i);
        is_same = strcmp(one->name, other->name) == 0 && one->type == other->type &&
                  one->array_delimiter == other->array_delimiter &&
                  one->key_rank == other->key_rank;
    }
    return is_same;
}

static int take_schema(struct mirror *mirror, size_t place, const struct schema *schema,
                       struct error *error)
{
    const struct followed *followed = feed_followed(mirror->feed, place);
    struct reflection *reflection = &mirror->reflections[place];

    if (schema == NULL) {
        error_set(error, ENOENT, "the source has no table %s", followed->table->label);
        return error_hint(error, "create it, or follow another");
    }
    if (reflection->schema == NULL) {
        reflection->schema = schema_ref(schema);
        return heading_add_schema(followed->stage->fields, schema, error);
    }
    if (has_same_columns(reflection->schema, schema))
        return 0;
    error_set(error, EAGAIN, "the columns of %s have changed", schema->label);
    return error_hint(error, "the service starts again by itself");
}

static int load_table(struct mirror *mirror, size_t place, struct snapshot *snapshot,
                      struct error *error)
{
    const struct snapshot_ops *ops = connector_of(mirror->feed->source)->snapshot;
    const struct followed *followed = feed_followed(mirror->feed, place);
    struct rowset **rows = &mirror->rows[followed->stage->place];
    g_autoptr(GString) chunk = g_string_new(NULL);
    g_autoptr(GString) row = g_string_new(NULL);
    g_autoptr(schema_ref_t) schema = NULL;
    int count;

    if (ops->open_table(snapshot, followed->table, &schema, error) != 0 ||
        take_schema(mirror, place, schema, error) != 0)
        return -1;
    rowset_unref(*rows);
    *rows = rowset_new(schema->columns->len);
    while ((count = ops->read(snapshot, g_string_truncate(chunk, 0), CHUNK_SIZE, error)) > 0) {
        for (struct reader lines = reader_of(slice_of(chunk)); reader_has_more(&lines);) {
            bulk_take_row(&lines, schema->columns->len, g_string_truncate(row, 0));
            if (mirror_add_row(mirror, place, slice_of(row), error) != 0)
                return -1;
        }
    }
    return count == 0 ? intake_check_size(mirror->job, *rows, error) : -1;
}

static void hurry(void *data)
{
    struct mirror *mirror = data;

    atomic_store(&mirror->feed->wants_sync, true);
    task_notify(mirror->task);
}

static int load_tables(struct mirror *mirror, const struct snapshot_setup *setup,
                       struct error *error)
{
    const struct feed *feed = mirror->feed;
    const struct connector *source = connector_of(feed->source);
    struct snapshot *snapshot = source->snapshot->open(mirror->task, setup, error);
    int result = 0;

    if (snapshot == NULL)
        return error_wrap(error, "%s", feed_followed(feed, 0)->stage->label);
    g_strlcpy(mirror->point, snapshot->point, sizeof mirror->point);
    for (guint i = 0; result == 0 && i < feed->followed->len; i++) {
        const struct stage *stage = feed_followed(feed, i)->stage;
        if (stage->query == NULL && load_table(mirror, i, snapshot, error) != 0)
            result = error_wrap(error, "%s", stage->label);
    }
    source->snapshot->close(snapshot);
    if (result != 0)
        return -1;
    return snapshot_await_log(&(struct log_wait){mirror->task, source, feed->log, hurry, mirror},
                              mirror->point, LONG_WAIT_SECONDS, error);
}

int mirror_load(struct mirror *mirror, struct error *error)
{
    const struct feed *feed = mirror->feed;
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    struct log_state log;

    for (guint i = 0; i < feed->followed->len; i++) {
        const struct followed *followed = feed_followed(feed, i);
        mirror->reflections[i].is_stale = followed->stage->query != NULL;
        if (followed->stage->query == NULL)
            g_ptr_array_add(tables, followed->table);
    }
    log_get_state(feed->log, &log);
    if (cursor_seek_offset(mirror->cursor, log.end.offset, error) != 0)
        return -1;

    struct snapshot_setup setup = {feed->source, &log.checkpoint, log_directory(feed->log), tables};
    return tables->len > 0 ? load_tables(mirror, &setup, error) : 0;
}

static bool may_cascade_into(const struct change *change, const struct schema *table)
{
    for (guint i = 0; i < change->schema->cascades->len; i++) {
        if (cascade_leads_to(schema_cascade(change->schema, i), table))
            return change_sets_off_cascade(change);
    }
    return false;
}

static bool is_in_snapshot(struct mirror *mirror, const struct event *event)
{
    if (*mirror->point != '\0' &&
        connector_of(mirror->feed->source)->compare_positions(event->position, mirror->point) >= 0)
        *mirror->point = '\0';
    return *mirror->point != '\0';
}

/* Returns as mirror_apply does. */
static int take_event(struct mirror *mirror, const struct event *event, uint64_t version,
                      struct error *error)
{
    const struct change *change = &event->change;
    bool is_known = is_in_snapshot(mirror, event);

    for (guint i = 0; i < mirror->feed->followed->len; i++) {
        const struct followed *followed = feed_followed(mirror->feed, i);
        bool is_own = change->schema->table_id == followed->table->table_id;
        bool cascades = may_cascade_into(change, followed->table);
        int result = 1;
        if (followed->stage->query != NULL)
            mirror->reflections[i].is_stale |= is_own || cascades;
        else if (!is_known && (cascades || is_own))
            result = !cascades && has_same_columns(mirror->reflections[i].schema, change->schema)
                         ? mirror_apply(mirror, i, change, version, error)
                         : 0;
        if (result <= 0)
            return result == 0 ? 0 : error_wrap(error, "%s", followed->stage->label);
    }
    return 1;
}

static int take_events(struct mirror *mirror, uint64_t version, struct error *error)
{
    struct log_state log;
    struct event event;
    int result = 1;

    log_get_state(mirror->feed->log, &log);
    while (result > 0 && cursor_offset(mirror->cursor) < log.end.offset) {
        if (task_check(mirror->task, error) != 0)
            return -1;
        if (cursor_next(mirror->cursor, &event, error) < 0)
            return error->code == ERANGE ? 0 : -1;
        result = take_event(mirror, &event, version, error);
    }
    return result;
}

int mirror_catch_up(struct mirror *mirror, uint64_t version, struct error *error)
{
    int result;

    while ((result = take_events(mirror, version, error)) == 0) {
        if (mirror_load(mirror, error) != 0)
            return -1;
    }
    return result > 0 ? 0 : -1;
}
