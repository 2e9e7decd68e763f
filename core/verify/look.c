#include "core/verify/look.h"

#include "core/apply/hold.h"
#include "core/apply/scope.h"
#include "core/apply/tables.h"
#include "core/engine/snapshot.h"
#include "core/model/bulk.h"
#include "core/rules/normal.h"

#include <xxhash.h>

enum {
    MOST_SNAPSHOTS = 5,
    CHUNK_SIZE = 128 << 10,
    SITTING_US = G_USEC_PER_SEC / 2,
};

struct reading {
    const struct look *look;
    struct schema *found;
    GString *key; /* in the normal form */
    GString *rest;
};

/* A target's column of JSON respells even what the source takes for mere text. */
static void put_normal(const struct look *look, guint place, struct value value, GString *out)
{
    static const struct column document = {.type = TYPE_JSON};
    const struct target_ops *ops = look->sitting->worker->ops;
    const struct target_table *bound = look->table->bound;
    const struct column *column = schema_column(bound->schema, place);
    bool is_respelled = column->type == TYPE_TEXT && column->array_delimiter == 0 &&
                        bound->exists && ops->holds_json != NULL && ops->holds_json(bound, place);

    normal_put(is_respelled ? &document : column, value, out);
}

static int take_row(struct reading *reading, struct slice row, int64_t count, struct error *error)
{
    const struct look *look = reading->look;
    const struct projection *projection = look->table->projection;
    const struct schema *schema = projection->to;
    struct reader values = reader_of(row);

    bytes_reset(&reading->key, CHUNK_SIZE);
    bytes_reset(&reading->rest, CHUNK_SIZE);
    for (guint i = 0; i < schema->columns->len; i++) {
        struct value value = row_next(&values);
        bool identifies = !schema->has_key || schema_column(schema, i)->key_rank > 0;
        if (!projection_is_volatile(projection, i))
            put_normal(look, i, value, identifies ? reading->key : reading->rest);
    }

    uint64_t key = XXH3_64bits(reading->key->str, reading->key->len);
    struct weight weight = {key, XXH3_64bits_withSeed(reading->rest->str, reading->rest->len, key),
                            count, .size = (uint32_t)MIN(row.length, UINT32_MAX)};
    return look->take(look->data, weight, row, error);
}

static int take_targets_row(void *reading, struct slice row, struct error *error)
{
    return take_row(reading, row, -1, error);
}

/* This comes first, since the applier's DDL may have to wait for it. */
static int read_target(struct reading *reading, struct error *error)
{
    struct worker *worker = reading->look->sitting->worker;
    struct applied_table *table = reading->look->table;
    g_autoptr(GString) scope = g_string_new(NULL);

    if (!table->bound->exists)
        return 0;
    table_put_scope(worker, table, "", scope);
    if (worker->ops->read_rows(worker->target, table->bound, scope->len > 0 ? scope->str : NULL,
                               false, take_targets_row, reading, error) != 0)
        return -1;
    return worker->ops->rollback(worker->target, error);
}

static int take_lines(struct reading *reading, struct slice lines, struct error *error)
{
    struct projection *projection = reading->look->table->projection;
    g_autoptr(GString) row = g_string_new(NULL);

    for (struct reader in = reader_of(lines); reader_has_more(&in);) {
        struct slice projected;
        bulk_take_row(&in, projection->from->columns->len, g_string_truncate(row, 0));

        int passes = projection_row(projection, slice_of(row), &projected, error);
        if (passes < 0 || (passes > 0 && take_row(reading, projected, 1, error) != 0))
            return -1;
    }
    return 0;
}

static int read_source(struct reading *reading, struct error *error)
{
    const struct sitting *sitting = reading->look->sitting;
    const struct worker *worker = sitting->worker;
    g_autoptr(GString) lines = g_string_new(NULL);
    int count;

    while ((count = worker->source->snapshot->read(sitting->snapshot, g_string_truncate(lines, 0),
                                                   CHUNK_SIZE, error)) > 0) {
        if (task_check(worker->task, error) != 0 ||
            take_lines(reading, slice_of(lines), error) != 0)
            return -1;
    }
    return count;
}

static int open_source(struct sitting *sitting, const struct schema *name, struct schema **found,
                       struct error *error)
{
    const struct worker *worker = sitting->worker;
    const struct snapshot_ops *ops = worker->source->snapshot;
    struct log_state log;
    struct snapshot_setup setup = {worker->job->source, &log.checkpoint,
                                   .directory = log_directory(worker->job->log)};

    for (int snapshots = 0; snapshots < MOST_SNAPSHOTS; snapshots++) {
        log_get_state(worker->job->log, &log);
        if (sitting->snapshot == NULL)
            sitting->snapshot = ops->open(worker->task, &setup, error);
        if (sitting->snapshot == NULL)
            return -1;
        if (ops->open_table(sitting->snapshot, name, found, error) == 0)
            return 0;
        if (error->class != ERROR_RETRY)
            return -1;
        g_clear_pointer(&sitting->snapshot, ops->close);
    }
    error->class = ERROR_CONFLICT;
    return error_hint(error, "verify it while it is left as it is");
}

/* The query takes a lock, without which a truncation or a rewrite could hide the rows. */
static int open_target(const struct reading *reading, struct error *error)
{
    struct worker *worker = reading->look->sitting->worker;
    struct applied_table *table = reading->look->table;

    table_unbind(worker, table);
    if (table_bind(worker, table, reading->found, error) != 0)
        return -1;
    if (!table->bound->exists)
        return 0;
    return worker->ops->start_reading(worker->target, error) == 0 &&
                   worker->ops->has_rows(worker->target, table->bound, error) >= 0
               ? 0
               : -1;
}

static int open_both(struct reading *reading, const struct schema *name, struct error *error)
{
    struct sitting *sitting = reading->look->sitting;

    if (open_source(sitting, name, &reading->found, error) != 0)
        return -1;
    if (reading->found == NULL)
        return 0;

    const char *point = sitting->snapshot->point;
    if (sitting->running != NULL && strcmp(sitting->point, point) != 0 &&
        hold_advance(sitting->running, sitting->worker->task, point, error) != 0)
        return -1;
    g_strlcpy(sitting->point, point, sizeof sitting->point);
    return open_target(reading, error) == 0 ? 1 : -1;
}

void sitting_end(struct sitting *sitting)
{
    if (sitting->running != NULL)
        hold_release(sitting->running, sitting->worker->task);
    if (sitting->snapshot != NULL)
        sitting->worker->source->snapshot->close(sitting->snapshot);
    *sitting = (struct sitting){sitting->worker, .running = sitting->running};
}

static int hold_applier(struct sitting *sitting, struct error *error)
{
    struct task *task = sitting->worker->task;

    if (g_get_monotonic_time() < sitting->ends_at &&
        (sitting->running == NULL || hold_renew(sitting->running, task)))
        return 0;
    sitting_end(sitting);
    return sitting->running != NULL ? hold_pause(sitting->running, task, error) : 0;
}

/* The rows may take any time, so the applier waits for them only as long as the sitting lasts. */
static void loosen_hold(const struct look *look)
{
    struct sitting *sitting = look->sitting;

    if (sitting->ends_at == 0)
        sitting->ends_at = g_get_monotonic_time() + SITTING_US;
    if (sitting->running != NULL && look->is_last)
        hold_release(sitting->running, sitting->worker->task);
    else if (sitting->running != NULL)
        hold_let_lapse(sitting->running, sitting->ends_at);
}

int look_at(const struct look *look, const struct schema *name, struct error *error)
{
    if (hold_applier(look->sitting, error) != 0)
        return -1;

    struct reading reading = {look, .key = g_string_new(NULL), .rest = g_string_new(NULL)};
    int result = open_both(&reading, name, error);
    loosen_hold(look);
    if (result > 0 && (read_target(&reading, error) != 0 || read_source(&reading, error) != 0))
        result = -1;
    if (result < 0 || look->is_last)
        sitting_end(look->sitting);
    schema_unref(reading.found);
    g_string_free(reading.key, TRUE);
    g_string_free(reading.rest, TRUE);
    return result;
}
