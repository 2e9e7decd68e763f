#include "connectors/postgres/relation.h"

static bool is_generated(const struct shape_column *column)
{
    return column != NULL && *column->expression != '\0';
}

/* The message has the names and types of its time, and the shape adds what it lacks. Where whole
 * rows are logged, the message marks every column, and only the shape knows the key. */
static void complete_columns(GArray *columns, const struct shape *shape, bool logs_whole_rows)
{
    unsigned keys_missing = 0;

    for (guint i = 0; shape != NULL && i < shape->columns->len; i++)
        keys_missing += shape_column(shape, i)->key_rank > 0;
    for (guint i = 0; i < columns->len; i++) {
        struct shape_column *column = &g_array_index(columns, struct shape_column, i);
        const struct shape_column *known = shape_find_column(shape, column->name);
        bool is_known_key = known != NULL && known->key_rank > 0 && column->key_rank > 0;
        keys_missing -= is_known_key;
        if (is_known_key || logs_whole_rows)
            column->key_rank = is_known_key ? known->key_rank : 0;
        if (known != NULL && known->type == column->type && known->modifier == column->modifier)
            column->type_name = known->type_name;
        if (known != NULL && known->type == column->type)
            column->collation = known->collation;
        column->not_null = known != NULL && known->not_null;
    }
    for (guint i = 0; logs_whole_rows && keys_missing > 0 && i < columns->len; i++)
        g_array_index(columns, struct shape_column, i).key_rank = 0;
}

/* Generated columns are sent only from PostgreSQL 18 on. Either way they end up as computed. */
static void put_generated_columns(GArray *columns, const struct shape *shape)
{
    for (guint i = columns->len; i-- > 0;) {
        if (is_generated(
                shape_find_column(shape, g_array_index(columns, struct shape_column, i).name)))
            g_array_remove_index(columns, i);
    }
    for (guint i = 0; shape != NULL && i < shape->columns->len; i++) {
        if (is_generated(shape_column(shape, i)))
            g_array_insert_vals(columns, MIN(i, columns->len), shape_column(shape, i), 1);
    }
}

struct schema *relation_make_schema(struct types *types, const struct relation *relation,
                                    const char *memo, struct error *error)
{
    g_autoptr(shape_t) shape = shape_parse(memo);
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(struct shape_column));

    g_array_append_vals(columns, relation->columns->data, relation->columns->len);
    complete_columns(columns, shape, relation->logs_whole_rows);
    put_generated_columns(columns, shape);
    return types_make_schema(types, relation->namespace, relation->name, columns, error);
}
