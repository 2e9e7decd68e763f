/* A followed table's rows, and what a change does to them. */
#include "core/service/intake.h"
#include "core/service/mirror.h"

/* Stands for a value that the source did not send. */
static const char absent[] = "";

static struct rowset **rows_of(const struct mirror *mirror, size_t place)
{
    return &mirror->rows[feed_followed(mirror->feed, place)->stage->place];
}

static struct datum *split_row(struct mirror *mirror, size_t place, struct slice row)
{
    const struct schema *schema = mirror->reflections[place].schema;
    struct datum *values = (void *)g_array_set_size(mirror->values, schema->columns->len)->data;
    struct reader reader = reader_of(row);

    for (guint i = 0; i < schema->columns->len; i++) {
        struct value value = row_next(&reader);
        values[i] = datum_of(schema_column(schema, i)->type, value.text);
        values[i].array_delimiter = schema_column(schema, i)->array_delimiter;
        if (value.kind != VALUE_TEXT)
            values[i].data = value.kind == VALUE_ABSENT ? absent : NULL;
    }
    return values;
}

/* The size is checked only when the dead rows have just been swept away. */
static int make_room(struct mirror *mirror, size_t place, struct error *error)
{
    struct rowset **rows = rows_of(mirror, place);

    return rowset_make_room(rows) ? intake_check_size(mirror->job, *rows, error) : 0;
}

int mirror_add_row(struct mirror *mirror, size_t place, struct slice row, struct error *error)
{
    if (make_room(mirror, place, error) != 0)
        return -1;
    rowset_add(*rows_of(mirror, place), split_row(mirror, place, row));
    return 0;
}

static bool is_of_key(const struct schema *schema, size_t column)
{
    return !schema->has_key || schema_column(schema, column)->key_rank > 0;
}

static bool has_key(const struct schema *schema, const struct datum *row, const struct datum *key)
{
    for (guint i = 0; i < schema->columns->len; i++) {
        if (is_of_key(schema, i) && !datum_has_same_text(&row[i], &key[i]))
            return false;
    }
    return true;
}

/* Returns the number of the living row plus 1, or 0. */
static uint32_t find_row(struct mirror *mirror, size_t place, struct slice identity)
{
    const struct schema *schema = mirror->reflections[place].schema;
    GString *columns = mirror->reflections[place].key;
    struct rowset *rows = *rows_of(mirror, place);
    struct datum *key = split_row(mirror, place, identity);
    bool is_first = columns->len == 0;
    struct arena amounts = {0};
    uint64_t hash = 0;

    for (guint i = 0; i < schema->columns->len; i++) {
        if (!is_of_key(schema, i))
            continue;
        if (is_first)
            g_string_append_printf(columns, "%u,", i);
        if (key[i].type == TYPE_MONEY)
            key[i] = rowset_copy_value(&amounts, key[i]);
        hash = row_index_hash(hash, &key[i]);
    }

    const struct row_index *index = rowset_index(rows, columns->str, true);
    uint32_t at = row_index_first(index, hash);
    while (at != 0 &&
           (rows->deaths[at - 1] != 0 || !has_key(schema, rowset_row(rows, at - 1), key)))
        at = row_index_next(index, at);
    arena_clear(&amounts);
    return at;
}

int mirror_apply(struct mirror *mirror, size_t place, const struct change *change, uint64_t version,
                 struct error *error)
{
    struct rowset **rows = rows_of(mirror, place);

    if (change->op == OP_TRUNCATE) {
        struct rowset *none = rowset_new((*rows)->width);
        rowset_unref(*rows);
        *rows = none;
    }
    if (change->op == OP_INSERT)
        return mirror_add_row(mirror, place, change->after, error) == 0 ? 1 : -1;
    if (change->op != OP_UPDATE && change->op != OP_DELETE)
        return change->op != OP_GAP;
    if (make_room(mirror, place, error) != 0)
        return -1;

    uint32_t found = find_row(mirror, place, change_identity(change));
    if (found == 0)
        return 0;
    atomic_store_explicit(&(*rows)->deaths[found - 1], version, memory_order_relaxed);
    if (change->op == OP_DELETE)
        return 1;

    struct datum *values = split_row(mirror, place, change->after);
    for (size_t i = 0; i < (*rows)->width; i++) {
        if (values[i].data == absent)
            values[i] = rowset_row(*rows, found - 1)[i];
    }
    rowset_add(*rows, values);
    return 1;
}
