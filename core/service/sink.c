#include "core/service/sink.h"

#include "core/base/words.h"
#include "core/engine/target.h"
#include "core/model/fit.h"
#include "core/service/sink_value.h"

enum {
    BATCH_BYTES = 1 << 20,
    FEWEST_FOR_A_SET = 32,
};

struct sink {
    struct task *task;
    const struct connector *connector;
    const struct target_ops *ops;
    struct target *target;
    char *namespace; /* the connection's only one, or NULL */
    struct evaluator *evaluator;
    GPtrArray *tables;
    bool is_in_transaction;

    /* Rows that have passed their checks, and are yet to be written. */
    GString *rows;
    GArray *changes; /* struct row_change, whose rows have only their length */
    GString *value;
};

struct sink_table {
    struct sink *sink;
    enum sink_mode mode;
    struct schema *described;
    GArray *places;         /* guint: the sink's columns in `described` */
    enum value_type *types; /* one for each of them; an untyped column's follows its values */
    struct target_table *bound;
};

static void free_table(void *data)
{
    struct sink_table *table = data;

    g_clear_pointer(&table->bound, table->sink->ops->close_table);
    g_clear_pointer(&table->described, schema_unref);
    g_array_unref(table->places);
    g_free(table->types);
    g_free(table);
}

void sink_close(struct sink *sink)
{
    if (sink == NULL)
        return;
    g_ptr_array_unref(sink->tables);
    g_clear_pointer(&sink->target, sink->ops->close);
    evaluator_unref(sink->evaluator);
    g_free(sink->namespace);
    g_string_free(sink->rows, TRUE);
    g_array_unref(sink->changes);
    g_string_free(sink->value, TRUE);
    g_free(sink);
}

struct sink *sink_open(struct task *task, const struct config *connection, struct error *error)
{
    const struct connector *connector = connector_of(connection);
    const struct target_setup setup = {connection, .fires_triggers = true, .is_application = true};

    if (connector->target == NULL || connector->target->describe_table == NULL) {
        error_set(error, ENOTSUP, "a %s connection has no tables", connector->schemes[0]);
        error_hint(error, "give the sink a connection to a database");
        return NULL;
    }

    struct sink *sink = g_new(struct sink, 1);
    *sink = (struct sink){task,
                          connector,
                          connector->target,
                          .namespace = connector_sole_namespace(connection),
                          .evaluator = evaluator_new(error),
                          .tables = g_ptr_array_new_with_free_func(free_table),
                          .rows = g_string_new(NULL),
                          .changes = g_array_new(FALSE, FALSE, sizeof(struct row_change)),
                          .value = g_string_new(NULL)};
    if (sink->evaluator != NULL && (sink->target = sink->ops->open(task, &setup, error)) != NULL)
        return sink;
    sink_close(sink);
    return NULL;
}

/* For a failure before the commit. The writers' hints are for appliers. */
static int fail(struct error *error)
{
    if (error->code == ECONNRESET || error->code == ESTALE)
        error->class = ERROR_RETRY;
    if (strstr(error->hint, "applier") != NULL)
        error_hint(error, error->class == ERROR_CONFLICT ? "change the row, or the table"
                                                         : "check the database and its disk");
    return -1;
}

static const struct column *described_column(const struct sink_table *table, guint index)
{
    return schema_column(table->described, g_array_index(table->places, guint, index));
}

/* As if a rule had set each column of a table just like this one. */
static int bind_table(struct sink_table *table, struct error *error)
{
    const struct sink *sink = table->sink;
    const struct schema *described = table->described;
    g_autoptr(schema_ref_t) schema =
        schema_new(described->dialect, described->namespace, described->name);

    for (guint i = 0; i < table->places->len; i++) {
        const struct column *own = described_column(table, i);
        struct column column = {g_strdup(own->name),
                                g_strdup(own->type_name),
                                table->types[i],
                                own->array_delimiter,
                                .key_rank = table->mode == SINK_UPSERT ? own->key_rank : 0,
                                .collation = g_strdup(own->collation),
                                .extent = {.type = table->types[i]},
                                .is_native = true};
        if (sink->connector->measure_column != NULL)
            sink->connector->measure_column(described, &column, &column.extent);
        column.extent.is_unsure = true;
        g_array_append_val(schema->columns, column);
    }

    struct target_table *bound = sink->ops->open_table(sink->target, schema_seal(schema), error);
    if (bound == NULL)
        return -1;
    g_clear_pointer(&table->bound, sink->ops->close_table);
    table->bound = bound;
    bound->upserts = table->mode == SINK_UPSERT;
    return bound->exists ? 0 : error_set(error, ESTALE, "%s has been dropped", described->label);
}

/* Letter case counts only where it tells two columns apart. */
static int find_column(const struct schema *described, const char *name, struct error *error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    int place = schema_find_column(described, name);

    for (guint i = 0; place < 0 && i < described->columns->len; i++) {
        g_ptr_array_add(known, schema_column(described, i)->name);
        place = g_ascii_strcasecmp(known->pdata[i], name) == 0 ? (int)i : -1;
    }
    if (place >= 0)
        return place;
    words_unknown("column", name, known, error);
    return error_wrap(error, "among those of %s that can be written", described->label);
}

static bool is_written(const struct sink_table *table, guint place)
{
    for (guint i = 0; i < table->places->len; i++) {
        if (g_array_index(table->places, guint, i) == place)
            return true;
    }
    return false;
}

static int choose_columns(struct sink_table *table, char *const *names, struct error *error)
{
    const struct schema *described = table->described;

    table->types = g_new(enum value_type, g_strv_length((GStrv)names));
    for (guint i = 0; names[i] != NULL; i++) {
        int place = find_column(described, names[i], error);
        if (place < 0)
            return -1;
        if (is_written(table, (guint)place))
            return error_set(error, EINVAL, "the rows have the column %s twice", names[i]);
        g_array_append_val(table->places, place);
        table->types[i] = described_column(table, i)->type;
    }
    if (table->mode == SINK_UPSERT && !described->has_key)
        return error_set(error, EINVAL, "%s has no primary key to upsert by", described->label);
    for (guint i = 0; table->mode == SINK_UPSERT && i < described->columns->len; i++) {
        if (schema_column(described, i)->key_rank > 0 && !is_written(table, i))
            return error_set(error, EINVAL, "the rows lack %s, which is of the key of %s",
                             schema_column(described, i)->name, described->label);
    }
    return 0;
}

static int examine(struct sink_table *table, const char *name, char *const *columns,
                   struct error *error)
{
    const struct sink *sink = table->sink;
    g_auto(GStrv) parts = g_strsplit(name, ".", 2);
    bool is_qualified = g_strv_length(parts) == 2;

    if (sink->ops->describe_table(sink->target, is_qualified ? parts[0] : sink->namespace,
                                  is_qualified ? parts[1] : name, &table->described, error) != 0)
        return -1;
    if (table->described == NULL) {
        error_set(error, ENOENT, "there is no table %s", name);
        error_hint(error, "create it, or name it with its schema or database, as in public.audit");
    } else if (choose_columns(table, columns, error) == 0) {
        return bind_table(table, error);
    } else if (*error->hint == '\0') {
        error_hint(error, "change the stage that the sink is from, or the table");
    }
    return error_as_conflict(error);
}

struct sink_table *sink_open_table(struct sink *sink, const char *name, char *const *columns,
                                   enum sink_mode mode, struct error *error)
{
    struct sink_table *table = g_new(struct sink_table, 1);

    *table = (struct sink_table){sink, mode, .places = g_array_new(FALSE, FALSE, sizeof(guint))};
    g_ptr_array_add(sink->tables, table);
    if (examine(table, name, columns, error) == 0)
        return table;
    fail(error);
    return NULL;
}

/* A set is much faster, but does not say which row fails. Returns 1 if it has written them, 0 if
 * they are yet to be, or -1. */
static int try_as_set(struct sink *sink, const struct row_change *changes, size_t count,
                      struct error *error)
{
    struct target_table *table = changes->table;
    uint64_t affected;

    if (count < FEWEST_FOR_A_SET || table->upserts || table->runs_triggers)
        return 0;

    g_autofree struct slice *rows = g_new(struct slice, count);
    for (size_t i = 0; i < count; i++)
        rows[i] = changes[i].change.after;
    if (sink->ops->run(sink->target, "SAVEPOINT cdcfs", NULL, error) != 0)
        return -1;
    if (sink->ops->write_set(sink->target, table, OP_INSERT, rows, count, &affected, error) == 0)
        return 1;
    return error->class == ERROR_CONFLICT
               ? sink->ops->run(sink->target, "ROLLBACK TO cdcfs", NULL, error)
               : -1;
}

/* `end` is how many of the request's rows have been taken. */
static int flush(struct sink *sink, size_t end, struct error *error)
{
    struct row_change *changes = (struct row_change *)(void *)sink->changes->data;
    size_t count = sink->changes->len;
    const char *at = sink->rows->str;
    size_t failed = 0;

    if (count == 0)
        return 0;
    for (size_t i = 0; i < count; at += changes[i++].change.after.length)
        changes[i].change.after.data = at;
    if (!sink->is_in_transaction &&
        sink->ops->run(sink->target, sink->ops->words.begin, NULL, error) != 0)
        return -1;
    sink->is_in_transaction = true;

    int has_written = try_as_set(sink, changes, count, error);
    if (has_written < 0)
        return -1;
    if (!has_written && sink->ops->write_rows(sink->target, changes, count, &failed, error) != 0)
        return error->class == ERROR_CONFLICT
                   ? error_wrap(error, "row %zu", end - count + failed + 1)
                   : -1;
    g_array_set_size(sink->changes, 0);
    bytes_reset(&sink->rows, BATCH_BYTES);
    return 0;
}

/* Returns whether an untyped column has changed its type. */
static bool follow_types(struct sink_table *table, const struct datum *row)
{
    bool has_changed = false;

    for (guint i = 0; i < table->places->len; i++) {
        enum value_type type = row[i].array_delimiter != 0 ? TYPE_JSON
                               : row[i].type == TYPE_MONEY ? TYPE_DECIMAL
                                                           : row[i].type;
        if (row[i].data != NULL && *described_column(table, i)->type_name == '\0') {
            has_changed |= schema_column(table->bound->schema, i)->type != type;
            table->types[i] = type;
        }
    }
    return has_changed;
}

static int take_row(struct sink_table *table, const struct datum *row, struct error *error)
{
    struct sink *sink = table->sink;
    const struct schema *schema = table->bound->schema;
    size_t start = sink->rows->len;

    for (guint i = 0; i < schema->columns->len; i++) {
        const struct column *column = schema_column(schema, i);
        bytes_reset(&sink->value, BATCH_BYTES);
        if (row[i].data != NULL && !sink_value_put(sink->evaluator, column, &row[i], sink->value)) {
            error_set(error, EINVAL, "the column %s of %s cannot hold the value exactly as %s",
                      column->name, schema->label,
                      *column->type_name != '\0' ? column->type_name : "it is");
            error_hint(error, "change the row, or the table");
            return error_as_conflict(error);
        }
        row_put(sink->rows, (struct value){row[i].data != NULL ? VALUE_TEXT : VALUE_NULL,
                                           slice_of(sink->value)});
    }

    struct row_change change = {
        table->bound,
        {OP_INSERT, schema, .after = {sink->rows->str + start, sink->rows->len - start}}};
    g_array_append_val(sink->changes, change);
    return table->bound->extents != NULL ? fit_check_row(schema, table->bound->extents,
                                                         change.change.after, schema->label, error)
                                         : 0;
}

static int write_all(struct sink_table *table, const struct datum *rows, size_t count,
                     struct error *error)
{
    struct sink *sink = table->sink;

    g_array_set_size(sink->changes, 0);
    bytes_reset(&sink->rows, BATCH_BYTES);
    for (size_t i = 0; i < count; i++) {
        const struct datum *row = rows + i * table->places->len;
        if (sink->rows->len >= BATCH_BYTES && flush(sink, i, error) != 0)
            return -1;
        if (follow_types(table, row) &&
            (flush(sink, i, error) != 0 || bind_table(table, error) != 0))
            return -1;
        if (take_row(table, row, error) != 0)
            return error_wrap(error, "row %zu", i + 1);
    }
    return flush(sink, count, error);
}

/* The checks hold only for the table as it was. Once rows are written, its lock keeps it so. */
static int check_unchanged(const struct sink_table *table, struct error *error)
{
    const struct sink *sink = table->sink;
    const struct schema *before = table->described;
    g_autoptr(schema_ref_t) now = NULL;

    if (sink->ops->describe_table(sink->target, before->namespace, before->name, &now, error) != 0)
        return -1;
    if (now != NULL && now->fingerprint == before->fingerprint)
        return 0;
    error_set(error, ESTALE, "%s has been altered", before->label);
    return error_hint(error, "repeat the request");
}

int sink_write(struct sink_table *table, const struct datum *rows, size_t count,
               struct error *error)
{
    struct error later;

    if (count == 0)
        return 0;
    if (write_all(table, rows, count, error) == 0)
        return check_unchanged(table, error) == 0 ? 0 : fail(error);
    if (error->class == ERROR_CONFLICT &&
        (sink_rollback(table->sink, &later) != 0 || check_unchanged(table, &later) != 0))
        *error = later;
    return fail(error);
}

int sink_commit(struct sink *sink, struct error *error)
{
    if (!sink->is_in_transaction)
        return 0;
    if (task_check(sink->task, error) != 0)
        return -1;
    if (sink->ops->run(sink->target, "COMMIT", NULL, error) == 0) {
        sink->is_in_transaction = false;
        return 0;
    }
    if (error->class != ERROR_FATAL)
        return fail(error);
    error_wrap(error, "it is unknown whether the rows were committed");
    return error_hint(error, "look for them in the table before you repeat the request");
}

int sink_rollback(struct sink *sink, struct error *error)
{
    if (sink->is_in_transaction && sink->ops->rollback(sink->target, error) != 0)
        return fail(error);
    sink->is_in_transaction = false;
    return 0;
}
