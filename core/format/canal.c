/* Canal's flat messages, of one row each. */
#include "core/base/json.h"
#include "core/format/canal_type.h"
#include "core/format/product.h"
#include "core/model/render.h"
#include "core/model/row.h"

/* Ends an object or an array, each of whose items is followed by a comma. */
static void end_items(GString *out, char bracket)
{
    out->len -= out->str[out->len - 1] == ',';
    bytes_put_byte(out, bracket);
}

static void put_description(const struct stencil *stencil, GString *out)
{
    bytes_put_literal(out, ",\"isDdl\":false,\"sql\":\"\",\"mysqlType\":{");
    for (guint i = 0; i < stencil->count; i++) {
        g_autofree char *name = canal_mysql_type(stencil, &stencil->fields[i]);
        bytes_put_slice(out, stencil->fields[i].column->json_name);
        json_put_text(out, name);
        bytes_put_byte(out, ',');
    }
    end_items(out, '}');
    bytes_put_literal(out, ",\"sqlType\":{");
    for (guint i = 0; i < stencil->count; i++) {
        bytes_put_slice(out, stencil->fields[i].column->json_name);
        g_string_append_printf(out, "%d,", canal_sql_type(&stencil->fields[i]));
    }
    end_items(out, '}');
    g_string_append(out, stencil->key->len > 0 ? ",\"pkNames\":[" : ",\"pkNames\":null");
    for (guint rank = 0; rank < stencil->key->len; rank++) {
        json_put_text(out, stencil->fields[stencil_key_place(stencil, rank)].column->name);
        bytes_put_byte(out, rank + 1 < stencil->key->len ? ',' : ']');
    }
    if (!stencil->style->is_native)
        bytes_put_literal(out, ",\"types\":\"text\"");
}

static void prepare(struct stencil *stencil)
{
    for (guint i = 0; i < stencil->count; i++)
        stencil->fields[i].put = canal_writer(stencil, &stencil->fields[i]);
    json_put_text(g_string_append(stencil->subject, ",\"database\":"), stencil->schema->namespace);
    json_put_text(g_string_append(stencil->subject, ",\"table\":"), stencil->schema->name);
    bytes_put_literal(stencil->subject, ",\"gtid\":\"\"");
    put_description(stencil, stencil->description);
}

/* Canal keeps it an update. But in Kafka each key has its own partition and its own last record. A
 * line needs the whole old row for `old`, or else the whole new one for an insert. */
static bool splits(const struct message *update)
{
    const struct change *change = &update->event->change;

    return !update->is_line || (!change->before_is_whole && !row_has_absent(change->after));
}

/* An absent value is left out. */
static inline void put_member(const struct stencil_field *field, struct value value, GString *out)
{
    if (value.kind == VALUE_ABSENT)
        return;
    bytes_put_slice(out, field->column->json_name);
    if (value.kind == VALUE_NULL)
        bytes_put_literal(out, "null");
    else
        field->put(field, value.text, out);
    bytes_put_byte(out, ',');
}

static const struct stencil_field *put_key(const struct stencil *stencil, const struct value *row,
                                           GString *out)
{
    bytes_put_byte(out, '{');
    for (guint rank = 0; rank < stencil->key->len; rank++) {
        guint place = stencil_key_place(stencil, rank);
        put_member(&stencil->fields[place], row[place], out);
    }
    end_items(out, '}');
    return NULL;
}

/* Leaves out the values that `other` has too, unless that is NULL. */
static void put_row(const struct stencil *stencil, const struct value *row,
                    const struct value *other, GString *out)
{
    bytes_put_literal(out, "[{");
    for (guint i = 0; i < stencil->count; i++) {
        if (other == NULL || !value_equal(row[i], other[i]))
            put_member(&stencil->fields[i], row[i], out);
    }
    end_items(out, '}');
    bytes_put_byte(out, ']');
}

static void put_rows(const struct message *message, GString *out)
{
    const struct stencil *stencil = message->stencil;
    const struct change *change = &message->event->change;

    bytes_put_literal(out, "\"data\":");
    put_row(stencil, message->after != NULL ? message->after : message->before, NULL, out);
    bytes_put_literal(out, ",\"old\":");
    if (message->after != NULL && message->before != NULL)
        put_row(stencil, message->before, message->after, out);
    else
        bytes_put_literal(out, "null");
    if (message->after != NULL && row_has_absent(change->after))
        render_unchanged(change->schema, change->after, out);
    bytes_put_slice(out, slice_of(stencil->description));
}

static const char *ddl_type(const struct change *change)
{
    static const struct {
        const char *start;
        const char *type;
    } types[] = {
        {"^\\s*create\\s+(\\w+\\s+){0,2}table\\b", "CREATE"},
        {"^\\s*alter\\s+(\\w+\\s+){0,2}table\\b", "ALTER"},
        {"^\\s*drop\\s+table\\b", "ERASE"},
        {"^\\s*rename\\s+table\\b", "RENAME"},
        {"^\\s*create\\s+(\\w+\\s+)?index\\b", "CINDEX"},
        {"^\\s*drop\\s+index\\b", "DINDEX"},
    };

    if (change->sql.data == NULL)
        return change->schema->columns->len > 0 ? "ALTER" : "ERASE";

    g_autofree char *sql = g_strndup(change->sql.data, change->sql.length);
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (g_regex_match_simple(types[i].start, sql, G_REGEX_CASELESS | G_REGEX_RAW, 0))
            return types[i].type;
    }
    return "QUERY";
}

static void put_truncate_sql(const struct stencil *stencil, GString *out)
{
    GString *name = g_string_assign(stencil->style->scratch, stencil->schema->name);

    g_string_replace(name, "`", "``", 0);
    g_string_append_c(g_string_prepend(name, "TRUNCATE TABLE `"), '`');
    json_put_string(out, slice_of(name));
}

static void put_statement(const struct message *message, GString *out)
{
    struct slice sql = message->event->change.sql;

    bytes_put_literal(out, "\"data\":null,\"old\":null,\"mysqlType\":null,\"sqlType\":null,"
                           "\"pkNames\":null,\"isDdl\":true,\"sql\":");
    if (message->op == OP_TRUNCATE || message->op == OP_RESET)
        put_truncate_sql(message->stencil, out);
    else
        json_put_string(out, message->op == OP_DDL && sql.data != NULL ? sql : slice_of_text(""));
}

static const struct stencil_field *put_value(const struct message *message, GString *out)
{
    static const char *const types[] = {
        [OP_INSERT] = "INSERT",     [OP_UPDATE] = "UPDATE", [OP_DELETE] = "DELETE",
        [OP_TRUNCATE] = "TRUNCATE", [OP_GAP] = "GAP",       [OP_RESET] = "TRUNCATE",
        [OP_SNAPSHOT] = "INSERT"};
    const struct event *event = message->event;

    bytes_put_byte(out, '{');
    message_put_numbers(message, out);
    if (message->before != NULL || message->after != NULL)
        put_rows(message, out);
    else
        put_statement(message, out);
    bytes_put_slice(out, slice_of(message->stencil->subject));
    bytes_put_literal(out, ",\"id\":");
    json_put_number(out, event->trx != NO_NUMBER ? event->trx : 0);
    bytes_put_literal(out, ",\"es\":");
    json_put_signed(out, event->time / G_TIME_SPAN_MILLISECOND);
    bytes_put_literal(out, ",\"ts\":");
    json_put_signed(out, event->time / G_TIME_SPAN_MILLISECOND);
    bytes_put_literal(out, ",\"type\":");
    json_put_text(out, message->op == OP_DDL ? ddl_type(&event->change) : types[message->op]);
    bytes_put_byte(out, '}');
    return NULL;
}

const struct product canal_product = {
    .new_key_header = "newkey",
    .old_key_header = "oldkey",
    .prepare = prepare,
    .splits = splits,
    .put_key = put_key,
    .put_value = put_value,
};
