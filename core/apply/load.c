#include "core/apply/load.h"

#include "core/apply/resolver.h"
#include "core/apply/tables.h"
#include "core/base/arena.h"
#include "core/base/store.h"
#include "core/model/bulk.h"
#include "core/model/render.h"

enum {
    STREAMED_CHUNK = 128 << 10,
    SET_CHUNK = 1 << 20
};

struct load {
    struct worker *worker;
    struct applied_table *table;
    bool merges;
    GString *chunk; /* in the bulk format */
    GString *scratch;
    GArray *rows; /* struct slice: the chunk's, as the target gets them */
    struct arena arena;
};

static int project_chunk(struct load *load, struct error *error)
{
    struct projection *projection = load->table->projection;

    for (struct reader lines = reader_of(slice_of(load->chunk)); reader_has_more(&lines);) {
        struct slice row;
        bulk_take_row(&lines, projection->from->columns->len, g_string_truncate(load->scratch, 0));

        int passes = projection_row(projection, slice_of(load->scratch), &row, error);
        if (passes < 0 || (passes > 0 && table_check_values(load->table, row, error) != 0))
            return -1;
        if (passes > 0) {
            row = arena_copy(&load->arena, row);
            g_array_append_val(load->rows, row);
        }
    }
    return 0;
}

static int stream_chunk(struct load *load, struct error *error)
{
    bool is_verbatim = load->table->projection->is_verbatim;

    if ((!is_verbatim || load->table->bound->extents != NULL) && project_chunk(load, error) != 0)
        return -1;
    if (!is_verbatim) {
        g_string_truncate(load->chunk, 0);
        for (guint i = 0; i < load->rows->len; i++)
            bulk_put_row(load->chunk, g_array_index(load->rows, struct slice, i));
    }
    return load->worker->ops->load(load->worker->target, slice_of(load->chunk), error);
}

/* Names the row that has made a set fail. */
static int insert_singly(struct load *load, struct error *error)
{
    struct target_table *bound = load->table->bound;
    g_autofree struct row_change *changes = g_new(struct row_change, load->rows->len);
    size_t failed = 0;

    for (guint i = 0; i < load->rows->len; i++)
        changes[i] = (struct row_change){
            bound, {OP_INSERT, bound->schema, .after = g_array_index(load->rows, struct slice, i)}};
    if (load->worker->ops->write_rows(load->worker->target, changes, load->rows->len, &failed,
                                      error) == 0)
        return 0;
    if (error->class != ERROR_CONFLICT)
        return -1;
    return render_blame_row("cannot insert ", bound->schema, changes[failed].change.after, "",
                            error);
}

static int insert_chunk(struct load *load, struct error *error)
{
    const struct target_ops *ops = load->worker->ops;
    struct target *target = load->worker->target;
    uint64_t affected = 0;

    if (project_chunk(load, error) != 0)
        return -1;
    /* A huge row is to be held as few times as can be. */
    bytes_reset(&load->chunk, SET_CHUNK);
    bytes_reset(&load->scratch, SET_CHUNK);
    if (load->rows->len == 0)
        return 0;
    if (load->merges)
        return resolver_merge(load->worker->resolver, load->table,
                              (const struct slice *)(void *)load->rows->data, load->rows->len,
                              error);
    if (ops->run(target, "SAVEPOINT chunk", NULL, error) != 0)
        return -1;

    int result = ops->write_set(target, load->table->bound, OP_INSERT,
                                (const struct slice *)(void *)load->rows->data, load->rows->len,
                                &affected, error);
    if (result != 0 && error->class != ERROR_CONFLICT)
        return -1;
    if ((result != 0 || affected != load->rows->len) &&
        (ops->run(target, "ROLLBACK TO SAVEPOINT chunk", NULL, error) != 0 ||
         insert_singly(load, error) != 0))
        return -1;
    return ops->run(target, "RELEASE SAVEPOINT chunk", NULL, error);
}

static void count_rows(struct worker *worker, int count)
{
    worker->report.rows += (uint64_t)count;
    worker->report.rows_copied += (uint64_t)count;
    worker_report(worker);
}

/* Twice min_free is left, so that it costs no channel its events. */
int load_spool(struct worker *worker, struct snapshot *snapshot, struct spool *spool,
               struct error *error)
{
    g_autoptr(GString) chunk = g_string_new(NULL);
    int count;

    while ((count = worker->source->snapshot->read(snapshot, chunk, SET_CHUNK, error)) > 0) {
        if ((spool_size(spool) > 0 &&
             store_free_bytes(worker->job->directory) / 2 < worker->job->min_free) ||
            spool_add(spool, 0, slice_of(chunk), error) != 0)
            return 0;
        bytes_reset(&chunk, SET_CHUNK);
        count_rows(worker, count);
    }
    return count < 0 ? -1 : 1;
}

/* Returns the number of rows, or from a spool just 1; 0 at the end; or -1. */
static int read_chunk(struct load *load, const struct supply *supply, size_t size,
                      struct error *error)
{
    struct slice chunk;
    uint8_t tag;

    if (supply->spool == NULL)
        return load->worker->source->snapshot->read(supply->snapshot, load->chunk, size, error);
    if (task_check(load->worker->task, error) != 0)
        return -1;

    int more = spool_next(supply->spool, &tag, &chunk, error);
    if (more > 0)
        bytes_put(load->chunk, chunk.data, chunk.length);
    return more;
}

static int load_chunks(struct load *load, const struct supply *supply, struct error *error)
{
    struct worker *worker = load->worker;
    bool streams = worker->ops->start_load != NULL && !load->merges;
    size_t size = streams && supply->spool == NULL ? STREAMED_CHUNK : SET_CHUNK;
    int more;

    if (streams && worker->ops->start_load(worker->target, load->table->bound->schema,
                                           supply_is_native(supply), error) != 0)
        return -1;
    while ((more = read_chunk(load, supply, size, error)) > 0) {
        if ((streams ? stream_chunk : insert_chunk)(load, error) != 0)
            return -1;
        bytes_reset(&load->chunk, size);
        bytes_reset(&load->scratch, size);
        g_array_set_size(load->rows, 0);
        arena_clear(&load->arena);
        if (supply->spool == NULL)
            count_rows(worker, more);
    }
    if (more == 0 && load->chunk->len > 0 && stream_chunk(load, error) != 0)
        return -1;
    return more < 0 ? -1 : streams ? worker->ops->finish_load(worker->target, error) : 0;
}

int load_table(struct worker *worker, const struct supply *supply, struct applied_table *table,
               bool merges, struct error *error)
{
    struct load load = {worker,
                        table,
                        merges,
                        g_string_new(NULL),
                        g_string_new(NULL),
                        .rows = g_array_new(FALSE, FALSE, sizeof(struct slice))};
    int result = load_chunks(&load, supply, error);

    g_string_free(load.chunk, TRUE);
    g_string_free(load.scratch, TRUE);
    g_array_unref(load.rows);
    arena_clear(&load.arena);
    return result;
}
