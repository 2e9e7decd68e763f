#include "connectors/mysql/source/snapshot.h"

#include "connectors/mysql/source/progress.h"
#include "connectors/mysql/source/view.h"
#include "connectors/mysql/values/scan.h"
#include "core/base/spool.h"
#include "core/model/cascade.h"

#include <mysqld_error.h>

enum {
    HELD_CHUNK = 128 << 10
};

/* A table for which the view's place holds. */
struct covered {
    struct definition *definition; /* NULL until it is asked for */
    struct spool *rows; /* of one without transactions, which has been read while it was locked */
};

struct mysql_snapshot {
    struct snapshot snapshot;
    char *directory;
    struct view view;
    struct charsets *charsets;
    bool has_one_point;
    GHashTable *covered; /* by identity; those that were locked */

    struct definition *table; /* the open one */
    struct scan *scan;        /* of its rows; or else: */
    struct spool *held;
};

static struct mysql_snapshot *own(struct snapshot *snapshot)
{
    return (struct mysql_snapshot *)snapshot;
}

static bool has_transactions(const struct definition *table)
{
    return g_strcmp0(table->engine, "innodb") == 0 || g_strcmp0(table->engine, "rocksdb") == 0;
}

static int fail_as_changed(const char *database, const char *name, struct error *error)
{
    error_set(error, EAGAIN, "%s.%s was altered or truncated before its rows could be read",
              database, name);
    error_hint(error, "this is tried again by itself");
    error->class = ERROR_RETRY;
    return -1;
}

static int explain(const struct mysql_snapshot *self, const char *database, const char *name,
                   struct error *error)
{
    g_autofree char *table = client_table_name(database, name);

    if (error->class == ERROR_RETRY || error->code == ENOENT)
        return fail_as_changed(database, name, error);
    error->class = ERROR_FATAL;
    if (error->code == EACCES)
        error_hint(error, "on the source: GRANT SELECT ON %s TO %s;", table,
                   self->view.reader->account);
    return -1;
}

/* `found` is NULL unless there is such a table. */
static int define(struct mysql_snapshot *self, const char *database, const char *name,
                  struct definition **found, struct error *error)
{
    if (definition_fetch(self->view.reader, database, name, found, error) != 0)
        return explain(self, database, name, error);
    if (*found != NULL && !definition_is_table(*found))
        g_clear_pointer(found, definition_free);
    if (*found != NULL)
        fields_remove_unsteady((*found)->fields);
    return 0;
}

/* The lock then lasts as long as the source takes to send the rows, whatever the reader's pace. */
static int hold_rows(struct mysql_snapshot *self, struct covered *table, struct error *error)
{
    const struct definition *definition = table->definition;
    struct scan *scan = scan_start(self->view.locker, self->charsets, definition, error);
    g_autoptr(GString) chunk = g_string_new(NULL);
    int count = scan != NULL ? 1 : -1;

    table->rows = spool_new(self->directory);
    while (count > 0 &&
           (count = scan_read(scan, g_string_truncate(chunk, 0), HELD_CHUNK, error)) > 0)
        count = spool_add(table->rows, 0, slice_of(chunk), error) == 0 ? count : -1;
    g_clear_pointer(&scan, scan_free);
    return count < 0 ? explain(self, definition->database, definition->name, error) : 0;
}

static void free_covered(void *data)
{
    struct covered *table = data;

    g_clear_pointer(&table->definition, definition_free);
    spool_free(table->rows);
    g_free(table);
}

static int cover(struct mysql_snapshot *self, const struct table_name *name, struct error *error)
{
    struct covered *table = g_new0(struct covered, 1);

    g_hash_table_insert(self->covered, schema_identity(name->database, name->name), table);
    if (definition_fetch(self->view.locker, name->database, name->name, &table->definition,
                         error) != 0)
        return explain(self, name->database, name->name, error);
    if (table->definition != NULL)
        fields_remove_unsteady(table->definition->fields);
    return table->definition == NULL || has_transactions(table->definition)
               ? 0
               : hold_rows(self, table, error);
}

static int cover_all(struct mysql_snapshot *self, const GArray *names, struct error *error)
{
    for (guint i = 0; i < names->len; i++) {
        if (cover(self, &g_array_index(names, struct table_name, i), error) != 0)
            return -1;
    }
    return view_unlock(&self->view, error);
}

static int open_view(struct mysql_snapshot *self, const GArray *names, bool needs_lock,
                     struct error *error)
{
    const struct table_name *first = (const struct table_name *)(void *)names->data;

    g_hash_table_remove_all(self->covered);
    if (view_open(&self->view, names, needs_lock, error) != 0)
        return error->code == ENOENT && names->len > 0
                   ? fail_as_changed(first->database, first->name, error)
                   : -1;
    coordinates_format(&self->view.place, self->snapshot.point);
    return self->view.is_free ? 0 : cover_all(self, names, error);
}

static int open_for_all(struct mysql_snapshot *self, const GPtrArray *schemas, struct error *error)
{
    g_autoptr(GArray) names = g_array_new(FALSE, FALSE, sizeof(struct table_name));
    bool needs_lock = false;

    for (guint i = 0; i < schemas->len; i++) {
        const struct schema *schema = schemas->pdata[i];
        g_autoptr(definition_t) table = NULL;
        if (define(self, schema->namespace, schema->name, &table, error) != 0)
            return -1;
        needs_lock |= table != NULL && !has_transactions(table);
        if (table != NULL)
            g_array_append_vals(names, &(struct table_name){schema->namespace, schema->name}, 1);
    }
    return open_view(self, names, needs_lock, error);
}

static int connect_reader(struct mysql_snapshot *self, struct task *task,
                          const struct snapshot_setup *setup, struct error *error)
{
    struct view *view = &self->view;
    g_auto(progress_t) progress;

    progress_parse(setup->checkpoint, &progress);
    view->connection = setup->connection;
    view->reader = client_open(task, setup->connection, CLIENT_PATIENT, error);
    if (view->reader == NULL)
        return -1;
    if (strcmp(view->reader->identity, progress.identity) != 0) {
        error_set(error, ESTALE, "%s is not the server that the channel has last read",
                  view->reader->server);
        return error_hint(error, "see the channel's status; this is tried again by itself");
    }
    self->charsets = charsets_new(view->reader);
    view->place.epoch = progress.position.epoch;
    view->earliest = progress_may_repeat(&progress) ? progress.repeats_until : progress.position;
    return 0;
}

static void close_snapshot(struct snapshot *snapshot)
{
    struct mysql_snapshot *self = own(snapshot);

    g_clear_pointer(&self->scan, scan_free);
    g_clear_pointer(&self->table, definition_free);
    g_hash_table_unref(self->covered);
    g_clear_pointer(&self->charsets, charsets_free);
    client_close(self->view.locker);
    client_close(self->view.reader);
    g_free(self->directory);
    g_free(self);
}

static struct snapshot *open_snapshot(struct task *task, const struct snapshot_setup *setup,
                                      struct error *error)
{
    struct mysql_snapshot *self = g_new0(struct mysql_snapshot, 1);

    self->directory = g_strdup(setup->directory);
    self->has_one_point = setup->tables != NULL;
    self->covered = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_covered);
    if (connect_reader(self, task, setup, error) == 0 &&
        (setup->tables == NULL || open_for_all(self, setup->tables, error) == 0))
        return &self->snapshot;
    close_snapshot(&self->snapshot);
    error->class = ERROR_FATAL;
    return NULL;
}

/* One table at a time is locked where that will do, since that cannot deadlock with a writer. */
static int open_for_one(struct mysql_snapshot *self, const struct schema *name,
                        const struct definition *table, struct error *error)
{
    g_autoptr(GArray) names = g_array_new(FALSE, FALSE, sizeof(struct table_name));

    if (table != NULL)
        g_array_append_vals(names, &(struct table_name){name->namespace, name->name}, 1);
    return open_view(self, names, table != NULL && !has_transactions(table), error);
}

/* Makes the view's place hold for the table, or for its absence. `table` is its present definition,
 * and becomes the one that it had while it was locked. */
static int reach(struct mysql_snapshot *self, const struct schema *name, struct definition **table,
                 struct error *error)
{
    bool is_free = self->view.is_free && *table != NULL && has_transactions(*table);

    if (!self->has_one_point && !is_free && open_for_one(self, name, *table, error) != 0)
        return -1;

    struct covered *covered = g_hash_table_lookup(self->covered, name->identity);
    if (covered != NULL && covered->definition != NULL) {
        g_clear_pointer(table, definition_free);
        *table = g_steal_pointer(&covered->definition);
        self->held = covered->rows;
        return 0;
    }
    if (*table != NULL)
        return self->view.is_free && has_transactions(*table)
                   ? 0
                   : fail_as_changed(name->namespace, name->name, error);
    /* It may have come back before the place, which would hide that from the log. */
    if (define(self, name->namespace, name->name, table, error) != 0)
        return -1;
    return *table == NULL ? 0 : fail_as_changed(name->namespace, name->name, error);
}

static int open_table(struct snapshot *snapshot, const struct schema *name, struct schema **found,
                      struct error *error)
{
    struct mysql_snapshot *self = own(snapshot);
    g_autoptr(definition_t) table = NULL;

    *found = NULL;
    self->held = NULL;
    if (define(self, name->namespace, name->name, &table, error) != 0 ||
        reach(self, name, &table, error) != 0)
        return -1;
    if (table == NULL)
        return 0;
    *found = fields_to_schema(name->namespace, name->name, table->fields);
    for (guint i = 0; i < name->cascades->len; i++)
        schema_add_cascade(*found, schema_cascade(name, i));
    schema_seal(*found);
    g_clear_pointer(&self->table, definition_free);
    self->table = g_steal_pointer(&table);
    return 0;
}

static int read_held(struct spool *rows, GString *out, struct error *error)
{
    struct slice chunk = {0};
    int count = 0;
    uint8_t tag;

    if (spool_next(rows, &tag, &chunk, error) < 0)
        return -1;
    bytes_put(out, chunk.data, chunk.length);
    for (size_t i = 0; i < chunk.length; i++)
        count += chunk.data[i] == '\n';
    return count;
}

/* The query holds up DDL, so it waits until rows are wanted. */
static int read_rows(struct snapshot *snapshot, GString *out, size_t size, struct error *error)
{
    struct mysql_snapshot *self = own(snapshot);

    if (self->held != NULL)
        return read_held(self->held, out, error);
    if (self->scan == NULL)
        self->scan = scan_start(self->view.reader, self->charsets, self->table, error);
    if (self->scan == NULL && self->view.reader->failure == ER_BAD_FIELD_ERROR)
        return fail_as_changed(self->table->database, self->table->name, error);
    if (self->scan == NULL)
        return explain(self, self->table->database, self->table->name, error);

    int count = scan_read(self->scan, out, size, error);
    if (count < 0 && error->class == ERROR_CONFLICT)
        error->class = ERROR_FATAL;
    if (count != 0)
        return count;
    g_clear_pointer(&self->scan, scan_free);
    return client_run(self->view.reader, error, "ROLLBACK TO unlocked");
}

const struct snapshot_ops mysql_snapshot_ops = {open_snapshot, close_snapshot, open_table,
                                                read_rows};
