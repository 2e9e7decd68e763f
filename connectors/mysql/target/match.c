/* Finding exactly the row that a change is about, whatever the columns' collations. */
#include "connectors/mysql/target/target.h"

#include "core/base/hex.h"

enum {
    LONGEST_COMPARED = 8 << 10, /* a longer value is found by its hash alone */
};

bool match_is_direct(const struct bound_column *column)
{
    enum field_type type = column->field->type;

    return type != FIELD_JSON && (type < FIELD_GEOMETRY || type > FIELD_VECTOR);
}

static void put_hash_of(const struct bound_column *column, struct slice text, GString *sql)
{
    g_autoptr(GString) bytes = g_string_new(NULL);

    if (column->form == LITERAL_BYTES) {
        hex_decode_value(text, bytes);
        text = slice_of(bytes);
    }

    g_autofree char *hash =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)text.data, text.length);
    client_put_text(sql, slice_of_text(hash));
}

/* Appends an expression for a short text without commas, which is the same for two values only if
 * they are. It is of the column if `value` is NULL. */
static void put_exactly(const struct bound_column *column, const struct value *value, GString *sql)
{
    static const struct {
        const char *before;
        const char *after;
    } wrappers[TYPE_COUNT] = {
        [TYPE_TEXT] = {"SHA2(CONVERT(", " USING utf8mb4),256)"},
        [TYPE_BINARY] = {"SHA2(CAST(", " AS BINARY),256)"},
        [TYPE_JSON] = {"SHA2(CAST(", " AS JSON),256)"},
        [TYPE_INTEGER] = {"CAST(", " AS DECIMAL(20))"},
        [TYPE_DECIMAL] = {"CAST(", " AS DECIMAL(65,"},
        /* As plain text MySQL gives a double at most 22 characters. */
        [TYPE_FLOAT] = {"CONCAT(JSON_ARRAY(", "*1e0))"},
        [TYPE_DATE] = {"CAST(", " AS DATE)"},
        [TYPE_TIME] = {"CAST(", " AS TIME(6))"},
        [TYPE_DATETIME] = {"CAST(", " AS DATETIME(6))"},
        [TYPE_INSTANT] = {"CAST(", " AS DATETIME(6))"},
    };

    if (value != NULL && (column->form == LITERAL_TEXT || column->form == LITERAL_BYTES)) {
        put_hash_of(column, value->text, sql);
        return;
    }
    g_string_append(sql, wrappers[column->type].before);
    if (value != NULL)
        literal_put(column, *value, sql);
    else
        g_string_append(sql, column->name);
    g_string_append(sql, wrappers[column->type].after);
    if (column->type == TYPE_DECIMAL)
        g_string_append_printf(sql, "%u))", column->field->scale);
}

/* `=` takes -0 as 0, and in a key so does the source. */
static bool needs_exact_look(const struct bound_column *column, bool is_key)
{
    if (is_key)
        return column->is_loose;
    return column->type == TYPE_TEXT || column->type == TYPE_FLOAT;
}

static void put_condition(const struct bound_column *column, struct value value, bool is_key,
                          GString *sql)
{
    bool is_direct = match_is_direct(column) && (is_key || value.text.length <= LONGEST_COMPARED);

    if (value.kind == VALUE_NULL) {
        g_string_append(g_string_append(sql, column->name), "<=>NULL");
        return;
    }
    if (is_direct) {
        g_string_append_c(g_string_append(sql, column->name), '=');
        literal_put(column, value, sql);
        if (!needs_exact_look(column, is_key))
            return;
        bytes_put_literal(sql, " AND ");
    }
    put_exactly(column, NULL, sql);
    bytes_put_byte(sql, '=');
    put_exactly(column, &value, sql);
}

void match_put_row(const struct bound_table *table, struct slice row, GString *sql)
{
    struct reader values = reader_of(row);
    bool has_key = table->table.schema->has_key;
    size_t start = sql->len;

    for (size_t i = 0; i < table->column_count; i++) {
        const struct bound_column *column = &table->columns[i];
        struct value value = row_next(&values);
        if (has_key ? column->source->key_rank == 0
                    : column->field->is_generated || value.kind == VALUE_ABSENT)
            continue;
        if (sql->len > start)
            bytes_put_literal(sql, " AND ");
        put_condition(column, value, has_key, sql);
    }
    if (sql->len == start)
        bytes_put_literal(sql, "TRUE");
}

void match_put_digest(const struct bound_table *table, const struct slice *row, GString *sql)
{
    struct reader values = reader_of(row != NULL ? *row : (struct slice){0});

    bytes_put_literal(sql, "SHA2(CONCAT_WS(',',''");
    for (size_t i = 0; i < table->column_count; i++) {
        const struct bound_column *column = &table->columns[i];
        struct value value = row_next(&values);
        if (column->field->is_generated)
            continue;
        bytes_put_byte(sql, ',');
        if (row == NULL) {
            g_string_append_printf(sql, "IF(%s<=>NULL,'',CONCAT(", column->name);
            put_exactly(column, NULL, sql);
            bytes_put_literal(sql, "))");
        } else if (value.kind == VALUE_TEXT) {
            put_exactly(column, &value, sql);
        } else {
            bytes_put_literal(sql, "''");
        }
    }
    bytes_put_literal(sql, "),256)");
}
