/* The row that an expression reads, as a virtual table. */
#include "core/base/hex.h"
#include "core/base/real.h"
#include "core/rules/evaluator.h"
#include "core/rules/portable.h"

#include <inttypes.h>
#include <math.h>

enum {
    USUAL_VALUE = 16 << 10
};

struct input_table {
    sqlite3_vtab base;
    struct input *input;
};

/* An array is text. */
static enum value_type type_of(const struct column *column)
{
    return column->array_delimiter != 0 ? TYPE_TEXT : column->type;
}

bool input_is_decimal(const struct column *column)
{
    enum value_type type = type_of(column);

    return type == TYPE_DECIMAL || type == TYPE_MONEY ||
           (type == TYPE_INTEGER && column->extent.is_unsigned && column->extent.bits == 64);
}

const struct column *input_find(const struct schema *schema, const struct token *token)
{
    g_autofree char *name = token_name(token);
    const struct column *found = NULL;

    if (name == NULL || token_is(token + 1, "("))
        return NULL;
    for (guint i = 0; i < schema->columns->len; i++) {
        const struct column *column = schema_column(schema, i);
        if (strcmp(column->name, name) == 0)
            return column;
        if (found == NULL && g_ascii_strcasecmp(column->name, name) == 0)
            found = column;
    }
    return found;
}

static const char *declared_type(const struct column *column)
{
    if (input_is_decimal(column))
        return "TEXT COLLATE " DECIMAL_COLLATION;
    switch (type_of(column)) {
    case TYPE_BOOLEAN:
    case TYPE_INTEGER:
        return "INTEGER";
    case TYPE_FLOAT:
        return "REAL";
    case TYPE_BINARY:
        return "BLOB";
    default:
        return "TEXT";
    }
}

static int declare(sqlite3 *db, const struct input *input)
{
    sqlite3_str *sql = sqlite3_str_new(db);

    sqlite3_str_appendall(sql, "CREATE TABLE input (");
    for (guint i = 0; i < input->places->len; i++) {
        const struct column *column =
            schema_column(input->schema, g_array_index(input->places, guint, i));
        sqlite3_str_appendf(sql, "\"%w\" %s, ", column->name, declared_type(column));
    }
    /* A table needs a column, and one without a rowid a key. No expression has a name for it. */
    sqlite3_str_appendall(sql, "\"\n\" PRIMARY KEY) WITHOUT ROWID");

    char *text = sqlite3_str_finish(sql);
    int code = text != NULL ? sqlite3_declare_vtab(db, text) : SQLITE_NOMEM;
    sqlite3_free(text);
    return code;
}

static int connect_table(sqlite3 *db, void *input, int count G_GNUC_UNUSED,
                         const char *const *arguments G_GNUC_UNUSED, sqlite3_vtab **table,
                         char **message)
{
    int code = declare(db, input);

    if (code == SQLITE_OK)
        *table = g_memdup2(&(struct input_table){.input = input}, sizeof(struct input_table));
    else
        *message = sqlite3_mprintf("%s", sqlite3_errmsg(db));
    return code;
}

static int disconnect_table(sqlite3_vtab *table)
{
    g_free(table);
    return SQLITE_OK;
}

static int plan_scan(sqlite3_vtab *table G_GNUC_UNUSED, sqlite3_index_info *plan G_GNUC_UNUSED)
{
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table G_GNUC_UNUSED, sqlite3_vtab_cursor **cursor)
{
    *cursor = g_new0(sqlite3_vtab_cursor, 1);
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor)
{
    g_free(cursor);
    return SQLITE_OK;
}

static int start_scan(sqlite3_vtab_cursor *cursor G_GNUC_UNUSED, int plan G_GNUC_UNUSED,
                      const char *detail G_GNUC_UNUSED, int count G_GNUC_UNUSED,
                      sqlite3_value **arguments G_GNUC_UNUSED)
{
    return SQLITE_OK;
}

static int advance(sqlite3_vtab_cursor *cursor G_GNUC_UNUSED)
{
    return SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *cursor G_GNUC_UNUSED)
{
    return false;
}

static void give_text(sqlite3_context *context, struct slice text, sqlite3_destructor_type keeping)
{
    sqlite3_result_text64(context, text.data, text.length, keeping, SQLITE_UTF8);
}

static void give_integer(sqlite3_context *context, struct slice text)
{
    int64_t sign = text.length > 0 && *text.data == '-' ? -1 : 1;
    int64_t number = 0;

    for (size_t i = sign < 0; i < text.length; i++) {
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, sign * (text.data[i] - '0'), &number)) {
            give_text(context, text, SQLITE_STATIC);
            return;
        }
    }
    sqlite3_result_int64(context, number);
}

/* SQLite would make a null of NaN. As text it is greater than any number, as in PostgreSQL. */
static void give_float(sqlite3_context *context, struct slice text)
{
    double real = real_read_double(text);

    if (isnan(real))
        give_text(context, text, SQLITE_STATIC);
    else
        sqlite3_result_double(context, real);
}

static void give_binary(sqlite3_context *context, struct slice text, GString *scratch)
{
    hex_decode_value(text, scratch);
    sqlite3_result_blob64(context, scratch->str, scratch->len, SQLITE_TRANSIENT);
}

static void give_value(sqlite3_context *context, const struct column *column, struct slice text,
                       GString *scratch)
{
    switch (type_of(column)) {
    case TYPE_BOOLEAN:
        sqlite3_result_int(context, text.length > 0 && *text.data == 't');
        break;
    case TYPE_INTEGER:
        /* Between two operands that are declared as text, SQLite converts nothing. */
        if (input_is_decimal(column))
            give_text(context, text, SQLITE_STATIC);
        else
            give_integer(context, text);
        break;
    case TYPE_FLOAT:
        give_float(context, text);
        break;
    case TYPE_BINARY:
        give_binary(context, text, scratch);
        break;
    case TYPE_MONEY:
        portable_put(column, text, scratch);
        give_text(context, slice_of(scratch), SQLITE_TRANSIENT);
        break;
    default:
        give_text(context, text, SQLITE_STATIC);
    }
}

static int give_column(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int index)
{
    struct input *input = ((struct input_table *)cursor->pVtab)->input;

    if ((guint)index >= input->places->len)
        return SQLITE_OK;

    guint place = g_array_index(input->places, guint, index);
    struct value value = input->row[place];
    if (value.kind == VALUE_ABSENT) {
        input->absent_column = (int)place;
        return SQLITE_ERROR;
    }
    if (value.kind == VALUE_TEXT)
        give_value(context, schema_column(input->schema, place), value.text, input->scratch);
    bytes_reset(&input->scratch, USUAL_VALUE);
    return SQLITE_OK;
}

static const sqlite3_module module = {
    .xConnect = connect_table,
    .xBestIndex = plan_scan,
    .xDisconnect = disconnect_table,
    .xOpen = open_cursor,
    .xClose = close_cursor,
    .xFilter = start_scan,
    .xNext = advance,
    .xEof = is_at_end,
    .xColumn = give_column,
};

int input_open(struct input *input, struct evaluator *evaluator, const struct schema *schema,
               const GArray *tokens)
{
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);

    g_snprintf(input->name, sizeof input->name, "input%" PRIu64, ++evaluator->inputs);
    input->schema = schema_ref(schema);
    input->places = g_array_new(FALSE, FALSE, sizeof(guint));
    input->scratch = g_string_new(NULL);
    for (const struct token *token = tokens_first(tokens); token->kind != TOKEN_END; token++)
        g_hash_table_add(named, (void *)input_find(schema, token));
    for (guint i = 0; i < schema->columns->len; i++) {
        if (g_hash_table_contains(named, schema_column(schema, i)))
            g_array_append_val(input->places, i);
    }
    return sqlite3_create_module(evaluator->db, input->name, &module, input);
}

void input_close(struct input *input, struct evaluator *evaluator)
{
    sqlite3_create_module(evaluator->db, input->name, NULL, NULL);
    schema_unref(input->schema);
    g_array_unref(input->places);
    g_string_free(input->scratch, TRUE);
}
