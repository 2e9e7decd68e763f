#include "core/model/render.h"

#include "core/base/digits.h"
#include "core/base/json.h"
#include "core/model/render_plain.h"
#include "core/rules/normal.h"

#include <time.h>

static inline char *write_number(char *at, uint64_t number)
{
    return number == NO_NUMBER ? bytes_write_literal(at, "null") : digits_write(at, number);
}

void render_number(uint64_t number, GString *out)
{
    bytes_done(out, write_number(bytes_room(out, LONGEST_INTEGER), number));
}

/* Returns whether a value was absent, and so left out. */
G_ALWAYS_INLINE static inline bool
put_values(const struct schema *schema, struct slice row, bool key_only,
           void (*put_value)(const struct column *, struct slice, GString *), GString *out)
{
    guint count = key_only ? schema->key_end : schema->columns->len;
    struct reader values = reader_of(row);
    char separator = '{';
    bool some_absent = false;

    for (guint i = 0; i < count; i++) {
        const struct column *column = schema_column(schema, i);
        struct value value = row_next(&values);
        some_absent |= value.kind == VALUE_ABSENT;
        if (value.kind == VALUE_ABSENT || (key_only && column->key_rank == 0))
            continue;

        char *at = bytes_room(out, column->json_name.length + value.text.length + strlen(",null"));
        char *end = NULL;
        *at = separator;
        separator = ',';
        at = bytes_write(at + 1, column->json_name);
        if (value.kind == VALUE_NULL)
            end = bytes_write_literal(at, "null");
        else if (put_value == render_value && column->array_delimiter == 0)
            end = render_plain(at, column->type, value.text);
        bytes_done(out, end != NULL ? end : at);
        if (end == NULL)
            put_value(column, value.text, out);
    }
    if (separator == '{')
        bytes_put_byte(out, '{');
    bytes_put_byte(out, '}');
    return some_absent;
}

static bool put_row(const struct schema *schema, struct slice row, GString *out)
{
    return put_values(schema, row, false, render_value, out);
}

static void put_key(const struct schema *schema, struct slice row, GString *out)
{
    put_values(schema, row, true, render_value, out);
}

static bool is_unicode(struct slice text)
{
    const char *end = text.data + text.length;
    const char *at = text.data;

    while (!g_utf8_validate_len(at, (gsize)(end - at), &at) && *at == '\0')
        at++;
    return at == end;
}

static void put_any_value(const struct column *column, struct slice text, GString *out)
{
    if (!is_unicode(text)) {
        g_autofree char *valid = g_utf8_make_valid(text.data, (gssize)text.length);
        json_put_text(out, valid);
    } else if (normal_is_value(column, text)) {
        render_value(column, text, out);
    } else {
        json_put_string(out, text);
    }
}

void render_row(const struct schema *schema, struct slice row, bool key_only, GString *out)
{
    put_values(schema, row, key_only, put_any_value, out);
}

char *render_row_name(const struct schema *schema, struct slice row)
{
    g_autoptr(GString) key = g_string_new(NULL);

    if (!schema->has_key)
        return g_strdup_printf("a row of %s", schema->label);
    put_key(schema, row, key);
    return g_strdup_printf("the row %.300s of %s", key->str, schema->label);
}

int render_blame_row(const char *before, const struct schema *schema, struct slice row,
                     const char *after, struct error *error)
{
    g_autofree char *name = render_row_name(schema, row);
    g_autofree char *context = g_strconcat(before, name, after, NULL);
    g_autofree char *censored = g_strconcat(before, "a row of ", schema->label, after, NULL);

    return error_wrap_private(error, context, censored);
}

void render_unchanged(const struct schema *schema, struct slice row, GString *out)
{
    struct reader values = reader_of(row);
    char separator = '[';

    bytes_put_literal(out, ",\"unchanged\":");
    for (guint i = 0; i < schema->columns->len; i++) {
        if (row_next(&values).kind != VALUE_ABSENT)
            continue;
        struct slice name = schema_column(schema, i)->json_name;
        bytes_put_byte(out, separator);
        bytes_put(out, name.data, name.length - 1);
        separator = ',';
    }
    bytes_put_byte(out, ']');
}

void render_column(const struct column *column, GString *out)
{
    bytes_put_literal(out, "{\"name\":");
    json_put_text(out, column->name);
    bytes_put_literal(out, ",\"type\":");
    json_put_text(out, column->type_name);
    g_string_append_printf(out, ",\"nullable\":%s,\"key\":%s}", column->not_null ? "false" : "true",
                           column->key_rank > 0 ? "true" : "false");
}

static void put_definition(const struct change *change, GString *out)
{
    if (change->sql.data != NULL) {
        bytes_put_literal(out, ",\"sql\":");
        json_put_string(out, change->sql);
    }
    bytes_put_literal(out, ",\"columns\":[");
    for (guint i = 0; i < change->schema->columns->len; i++) {
        if (i > 0)
            bytes_put_byte(out, ',');
        render_column(schema_column(change->schema, i), out);
    }
    bytes_put_byte(out, ']');
}

static void start_transaction(struct renderer *renderer, const struct event *event)
{
    int64_t since_1970 = MAX(event->time, 0);
    time_t second = since_1970 / G_USEC_PER_SEC;

    if (second != renderer->second || renderer->second_length == 0) {
        struct tm parts;
        renderer->second = second;
        renderer->second_length = strftime(renderer->shared, SHORT_TEXT_MAX, ",\"time\":\"%FT%T.",
                                           gmtime_r(&second, &parts));
    }

    char *at = digits_write_padded(renderer->shared + renderer->second_length,
                                   (uint64_t)since_1970 % G_USEC_PER_SEC, MICROSECONDS);
    at = stpcpy(bytes_write_literal(at, "Z\",\"position\":\""), event->position);
    at = bytes_write_literal(at, "\",\"op\":\"");
    renderer->shared_length = (size_t)(at - renderer->shared);
    renderer->trx = event->trx;
}

static inline void put_head(const struct renderer *renderer, const struct event *event,
                            GString *out)
{
    char *at = bytes_room(out, SHORT_TEXT_MAX + renderer->shared_length);

    at = write_number(bytes_write_literal(at, "{\"offset\":"), event->offset);
    at = write_number(bytes_write_literal(at, ",\"trx\":"), event->trx);
    at = event->last ? bytes_write_literal(at, ",\"last\":true")
                     : bytes_write_literal(at, ",\"last\":false");
    at = mempcpy(at, renderer->shared, renderer->shared_length);
    at = bytes_write(at, slice_of_text(op_name(event->change.op)));
    bytes_done(out, bytes_write_literal(at, "\","));
}

static inline void put_subject(const struct change *change, GString *out)
{
    bytes_put_slice(out, change->schema->json_table);
    bytes_put_literal(out, ",\"key\":");
    if (change->schema->has_key && change_identity(change).data != NULL)
        put_key(change->schema, change_identity(change), out);
    else
        bytes_put_literal(out, "null");
}

void render_key(const struct event *event, GString *out)
{
    bytes_put_literal(out, "{\"trx\":");
    render_number(event->trx, out);
    bytes_put_byte(out, ',');
    put_subject(&event->change, out);
    bytes_put_byte(out, '}');
}

void render_event(struct renderer *renderer, const struct event *event, GString *out)
{
    const struct change *change = &event->change;
    const struct schema *schema = change->schema;

    if (renderer->trx != event->trx)
        start_transaction(renderer, event);
    put_head(renderer, event, out);
    put_subject(change, out);

    bytes_put_literal(out, ",\"before\":");
    if (change->before_is_whole)
        put_row(schema, change->before, out);
    else
        bytes_put_literal(out, "null");

    bytes_put_literal(out, ",\"after\":");
    if (change->after.data == NULL)
        bytes_put_literal(out, "null");
    else if (put_row(schema, change->after, out))
        render_unchanged(schema, change->after, out);
    if (change->op == OP_DDL)
        put_definition(change, out);
    bytes_put_literal(out, "}\n");
}
