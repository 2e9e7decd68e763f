#include "core/apply/batch.h"

#include "core/base/arena.h"
#include "core/model/render.h"
#include "core/model/row.h"

#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* What a batch does to one row, or in a table without a key, to the rows with one content. */
struct net_change {
    struct slice key;
    struct slice row; /* the latest */
    struct net_change *next;
    guint hash;
    uint32_t deletes; /* of rows that the target has now; these go first */
    uint32_t inserts;
    bool is_update;
    bool must_be_absent; /* it came and went, which would have failed had the key been taken */
};

struct net_changes {
    struct applied_table *table;
    GHashTable *by_key;
    struct net_change *first;
    struct net_change **end;
    bool is_closed; /* one of its changes had to keep its order, and so do all after it */
};

struct origin {
    struct applied_table *table;
    uint64_t trx;
    uint64_t offset;
};

struct batch {
    struct arena arena;
    size_t count;
    GPtrArray *tables;     /* struct net_changes */
    GArray *ordered;       /* struct row_change */
    GArray *origins;       /* struct origin, for each of those */
    GArray *sets;          /* struct row_set, during a flush */
    GPtrArray *set_rows;   /* GArray, for each of those */
    GPtrArray *set_tables; /* struct applied_table, too */
    GString *key;
    GString *scratch;
};

static void free_net_changes(void *data)
{
    struct net_changes *changes = data;

    changes->table->net_changes = NULL;
    g_hash_table_unref(changes->by_key);
    g_free(changes);
}

struct batch *batch_new(void)
{
    struct batch *batch = g_new0(struct batch, 1);

    batch->tables = g_ptr_array_new_with_free_func(free_net_changes);
    batch->ordered = g_array_new(FALSE, FALSE, sizeof(struct row_change));
    batch->origins = g_array_new(FALSE, FALSE, sizeof(struct origin));
    batch->sets = g_array_new(FALSE, FALSE, sizeof(struct row_set));
    batch->set_rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    batch->set_tables = g_ptr_array_new();
    batch->key = g_string_new(NULL);
    batch->scratch = g_string_new(NULL);
    return batch;
}

void batch_clear(struct batch *batch)
{
    enum {
        USUAL_ROW = 64 << 10
    };

    g_ptr_array_set_size(batch->tables, 0);
    g_array_set_size(batch->ordered, 0);
    g_array_set_size(batch->origins, 0);
    bytes_reset(&batch->key, USUAL_ROW);
    bytes_reset(&batch->scratch, USUAL_ROW);
    arena_clear(&batch->arena);
    batch->count = 0;
}

void batch_free(struct batch *batch)
{
    batch_clear(batch);
    g_ptr_array_unref(batch->tables);
    g_array_unref(batch->ordered);
    g_array_unref(batch->origins);
    g_array_unref(batch->sets);
    g_ptr_array_unref(batch->set_rows);
    g_ptr_array_unref(batch->set_tables);
    g_string_free(batch->key, TRUE);
    g_string_free(batch->scratch, TRUE);
    g_free(batch);
}

size_t batch_size(const struct batch *batch)
{
    return batch->arena.size + batch->count * sizeof(struct origin) +
           batch->ordered->len * sizeof(struct row_change);
}

static guint hash_of(const void *change)
{
    return ((const struct net_change *)change)->hash;
}

static gboolean keys_equal(const void *a, const void *b)
{
    return slice_equal(((const struct net_change *)a)->key, ((const struct net_change *)b)->key);
}

static struct net_changes *changes_of(struct batch *batch, struct applied_table *table)
{
    if (table->net_changes == NULL) {
        struct net_changes *changes = table->net_changes = g_new0(struct net_changes, 1);
        changes->table = table;
        changes->by_key = g_hash_table_new(hash_of, keys_equal);
        changes->end = &changes->first;
        g_ptr_array_add(batch->tables, changes);
    }
    return table->net_changes;
}

/* Sets `key` to the row's key values. Returns whether any of the row's values is absent. */
static bool take_key(const struct schema *schema, struct slice row, GString *key)
{
    struct reader values = reader_of(row);
    bool some_absent = false;

    key->len = 0;
    for (guint i = 0; i < schema->columns->len; i++) {
        struct value value = row_next(&values);
        some_absent |= value.kind == VALUE_ABSENT;
        if (schema_column(schema, i)->key_rank > 0)
            row_put(key, value);
    }
    return some_absent;
}

/* A new one has no row yet. */
static struct net_change *find_or_add(struct batch *batch, struct net_changes *changes,
                                      struct slice key)
{
    struct net_change probe = {.key = key, .hash = (guint)XXH3_64bits(key.data, key.length)};
    struct net_change *change = g_hash_table_lookup(changes->by_key, &probe);

    if (change != NULL)
        return change;
    change = arena_allocate(&batch->arena, sizeof *change);
    *change = probe;
    change->key = arena_copy(&batch->arena, key);
    g_hash_table_add(changes->by_key, change);
    *changes->end = change;
    changes->end = &change->next;
    return change;
}

/* Returns false, having changed nothing, if the change must keep its order. */
static bool net_by_key(struct batch *batch, struct net_changes *changes,
                       const struct change *change)
{
    struct slice row = change_latest(change);
    bool some_absent = take_key(change->schema, row, batch->key);

    if (change->op == OP_UPDATE && change->before.data != NULL) {
        take_key(change->schema, change->before, batch->scratch);
        if (!slice_equal(slice_of(batch->key), slice_of(batch->scratch)))
            return false;
    }

    struct net_change *net = find_or_add(batch, changes, slice_of(batch->key));
    bool is_new = net->row.data == NULL;
    bool is_there = net->inserts > 0 || net->is_update;
    if (!is_new && is_there == (change->op == OP_INSERT))
        return false;
    if (change->op == OP_INSERT) {
        net->inserts = 1;
    } else if (change->op == OP_UPDATE) {
        net->is_update |= is_new;
        row = some_absent && !is_new ? row_merge(net->row, row, batch->scratch) : row;
    } else {
        net->must_be_absent |= net->inserts > 0 && net->deletes == 0;
        net->deletes |= net->inserts == 0;
        net->inserts = 0;
        net->is_update = false;
    }
    if (!is_new && row.length <= net->row.length)
        net->row = (struct slice){memcpy((char *)net->row.data, row.data, row.length), row.length};
    else
        net->row = arena_copy(&batch->arena, row);
    return true;
}

/* Without a key a table is a bag of rows, and an update takes one out and puts one in. */
static bool net_by_content(struct batch *batch, struct net_changes *changes,
                           const struct change *change)
{
    if (change->op != OP_INSERT &&
        (changes->table->bound->has_extra_columns || !change->before_is_whole ||
         (change->op == OP_UPDATE && take_key(change->schema, change->after, batch->key))))
        return false;
    if (change->op != OP_INSERT) {
        struct net_change *net = find_or_add(batch, changes, change->before);
        net->row = net->key;
        if (net->inserts > 0)
            net->inserts--;
        else
            net->deletes++;
    }
    if (change->op != OP_DELETE) {
        struct net_change *net = find_or_add(batch, changes, change->after);
        net->row = net->key;
        net->inserts++;
    }
    return true;
}

void batch_add(struct batch *batch, struct applied_table *table, const struct event *event,
               bool in_order)
{
    struct net_changes *changes = changes_of(batch, table);
    const struct change *change = &event->change;

    batch->count++;
    if (!in_order && !changes->is_closed &&
        (change->schema->has_key ? net_by_key : net_by_content)(batch, changes, change))
        return;

    struct row_change ordered = {table->bound, *change};
    struct origin origin = {table, event->trx, event->offset};
    ordered.change.schema = table->bound->schema;
    if (change->before.data != NULL)
        ordered.change.before = arena_copy(&batch->arena, change->before);
    if (change->after.data != NULL)
        ordered.change.after = arena_copy(&batch->arena, change->after);
    changes->is_closed = true;
    g_array_append_val(batch->ordered, ordered);
    g_array_append_val(batch->origins, origin);
}

static GArray *new_rows(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct slice));
}

static void add_rows(GArray *rows, struct slice row, uint32_t count)
{
    for (; count > 0; count--)
        g_array_append_val(rows, row);
}

static void add_set(struct batch *batch, struct applied_table *table, enum op op, GArray *rows,
                    uint64_t expected)
{
    struct row_set set = {table->bound, op, (const struct slice *)(void *)rows->data, rows->len,
                          expected};

    if (rows->len == 0)
        return;
    g_array_append_val(batch->sets, set);
    g_ptr_array_add(batch->set_rows, g_array_ref(rows));
    g_ptr_array_add(batch->set_tables, table);
}

/* Sorts an update into the set of those with the same absent columns. */
static void add_update(GHashTable *sets, struct slice row, GString *absent)
{
    guint column = 0;

    g_string_truncate(absent, 0);
    for (struct reader values = reader_of(row); reader_has_more(&values); column++) {
        if (row_next(&values).kind == VALUE_ABSENT)
            g_string_append_printf(absent, "%u ", column);
    }

    GArray *rows = g_hash_table_lookup(sets, absent->str);
    if (rows == NULL)
        g_hash_table_insert(sets, g_strdup(absent->str), rows = new_rows());
    add_rows(rows, row, 1);
}

/* Deletes first and inserts last, so that a unique value is free before it is taken. If the
 * updates still collide, the set fails and is done again in order; it never goes wrong silently. */
static void add_sets(struct batch *batch, const struct net_changes *changes)
{
    g_autoptr(GHashTable) updates =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    g_autoptr(GArray) deletes = new_rows();
    g_autoptr(GArray) absentees = new_rows();
    g_autoptr(GArray) inserts = new_rows();
    struct applied_table *table = changes->table;
    GHashTableIter each;
    GArray *rows;

    for (const struct net_change *net = changes->first; net != NULL; net = net->next) {
        add_rows(deletes, net->row, net->deletes);
        add_rows(absentees, net->row, net->must_be_absent);
        add_rows(inserts, net->row, net->inserts);
        if (net->is_update)
            add_update(updates, net->row, batch->scratch);
    }
    add_set(batch, table, OP_DELETE, deletes, deletes->len);
    add_set(batch, table, OP_DELETE, absentees, 0);
    g_hash_table_iter_init(&each, updates);
    while (g_hash_table_iter_next(&each, NULL, (void **)&rows))
        add_set(batch, table, OP_UPDATE, rows, rows->len);
    add_set(batch, table, OP_INSERT, inserts, inserts->len);
}

/* Changes that came from no log have no trail. */
static int mark(struct worker *worker, const struct applied_table *table, struct error *error)
{
    return table->trail != NULL ? ledger_mark(worker->ledger, table->trail, error) : 0;
}

/* Writes runs of changes that have one trail. `done` counts those before the first failure. */
static int write_runs(struct batch *batch, struct worker *worker, size_t *done, struct error *error)
{
    const struct row_change *changes = (const struct row_change *)(void *)batch->ordered->data;
    const struct origin *origins = (const struct origin *)(void *)batch->origins->data;

    for (size_t end = 0; end < batch->ordered->len; *done = end) {
        size_t failed = 0;
        while (end < batch->ordered->len &&
               origins[end].table->trail == origins[*done].table->trail)
            end++;
        if (mark(worker, origins[*done].table, error) != 0 ||
            worker->ops->write_rows(worker->target, changes + *done, end - *done, &failed, error) !=
                0) {
            *done += failed;
            return -1;
        }
    }
    return 0;
}

static int write_ordered(struct batch *batch, struct worker *worker, struct batch_failure *failure,
                         struct error *error)
{
    const struct row_change *changes = (const struct row_change *)(void *)batch->ordered->data;
    size_t failed = 0;

    if (write_runs(batch, worker, &failed, error) == 0)
        return 0;
    if (error->class != ERROR_CONFLICT)
        return -1;

    const struct change *change = &changes[failed].change;
    struct origin origin = g_array_index(batch->origins, struct origin, failed);
    *failure = (struct batch_failure){origin.table, origin.trx};
    g_autofree char *deed = g_strdup_printf("cannot %s ", op_name(change->op));
    g_autofree char *place = g_strdup_printf(" (offset %" PRIu64 ")", origin.offset);
    return render_blame_row(deed, change->schema, change_identity(change), place, error);
}

/* Writes runs of sets that have one trail. `done` counts those before the first failure. */
static int write_set_runs(struct batch *batch, struct worker *worker, size_t *done,
                          struct error *error)
{
    const struct row_set *sets = (const struct row_set *)(void *)batch->sets->data;
    struct applied_table **tables = (struct applied_table **)batch->set_tables->pdata;
    const struct target_ops *ops = worker->ops;

    for (size_t end = 1; *done < batch->sets->len; *done = end++) {
        size_t failed = 0;
        while (ops->write_sets != NULL && end < batch->sets->len &&
               tables[end]->trail == tables[*done]->trail)
            end++;
        if (mark(worker, tables[*done], error) != 0 ||
            (ops->write_sets != NULL
                 ? ops->write_sets(worker->target, sets + *done, end - *done, &failed, error)
                 : target_write_set(ops, worker->target, sets + *done, error)) != 0) {
            *done += failed;
            return -1;
        }
    }
    return 0;
}

static int write_sets(struct batch *batch, struct worker *worker, struct batch_failure *failure,
                      struct error *error)
{
    size_t failed = 0;
    int result = write_set_runs(batch, worker, &failed, error);

    if (result != 0)
        *failure =
            (struct batch_failure){batch->set_tables->pdata[MIN(failed, batch->sets->len - 1)], 0};
    g_array_set_size(batch->sets, 0);
    g_ptr_array_set_size(batch->set_rows, 0);
    g_ptr_array_set_size(batch->set_tables, 0);
    return result;
}

int batch_flush_some(struct batch *batch, struct worker *worker,
                     bool (*is_due)(void *data, const struct applied_table *table), void *data,
                     struct batch_failure *failure, struct error *error)
{
    bool has_ordered = false;

    for (guint i = 0; i < batch->tables->len; i++) {
        const struct net_changes *changes = batch->tables->pdata[i];
        has_ordered |= changes->is_closed && (worker->has_triggers || is_due(data, changes->table));
    }
    if (has_ordered)
        return batch_flush(batch, worker, failure, error);
    for (guint i = batch->tables->len; i-- > 0;) {
        const struct net_changes *changes = batch->tables->pdata[i];
        if (!is_due(data, changes->table))
            continue;
        add_sets(batch, changes);
        g_ptr_array_remove_index(batch->tables, i);
    }
    return write_sets(batch, worker, failure, error);
}

int batch_flush(struct batch *batch, struct worker *worker, struct batch_failure *failure,
                struct error *error)
{
    for (guint i = 0; i < batch->tables->len; i++)
        add_sets(batch, batch->tables->pdata[i]);
    if (write_sets(batch, worker, failure, error) != 0 ||
        write_ordered(batch, worker, failure, error) != 0)
        return -1;
    *failure = (struct batch_failure){0};
    worker->report.rows += batch->count;
    batch_clear(batch);
    return 0;
}
