/* Debezium's change events. */
#include "core/base/json.h"
#include "core/format/coding.h"
#include "core/format/debezium_row.h"
#include "core/format/debezium_schema.h"
#include "core/format/product.h"

static const char *database_of(const struct stencil *stencil)
{
    if (!debezium_names_schema(stencil))
        return stencil->schema->namespace;
    return stencil->style->database != NULL ? stencil->style->database : "";
}

/* `subject` and `description` are the fixed parts of `source`. */
static void prepare(struct stencil *stencil)
{
    const struct schema *schema = stencil->schema;

    for (guint i = 0; i < stencil->count; i++) {
        stencil->fields[i].coding = coding_for(&stencil->fields[i]);
        stencil->fields[i].put = stencil->fields[i].coding->put;
    }
    if (stencil->style->has_envelope) {
        debezium_put_key_schema(stencil, g_string_append_c(stencil->key_start, '{'));
        debezium_put_value_schema(stencil, stencil->value_start);
    }
    bytes_put_literal(stencil->description, "\"source\":{\"version\":\"cdcfs\",\"connector\":");
    json_put_text(stencil->description, schema->dialect);
    json_put_text(g_string_append(stencil->description, ",\"name\":"), stencil->style->channel);
    json_put_text(g_string_append(stencil->subject, ",\"db\":"), database_of(stencil));
    bytes_put_literal(stencil->subject, ",\"sequence\":null,");
    if (debezium_names_schema(stencil))
        bytes_put_slice(stencil->subject, schema->json_table);
    else
        json_put_text(g_string_append(stencil->subject, "\"table\":"), schema->name);
}

static bool splits(const struct message *update G_GNUC_UNUSED)
{
    return true;
}

static const struct stencil_field *put_key(const struct stencil *stencil, const struct value *row,
                                           GString *out)
{
    bytes_put_slice(out, slice_of(stencil->key_start));

    const struct stencil_field *refused = debezium_put_key_columns(stencil, row, out);
    if (stencil->style->has_envelope)
        bytes_put_byte(out, '}');
    return refused;
}

static void put_times(struct style *style, int64_t time, GString *out)
{
    GString *times = style->times;

    if (times->len == 0 || style->time != time) {
        style->time = time;
        json_put_signed(g_string_assign(times, ",\"ts_ms\":"), time / G_TIME_SPAN_MILLISECOND);
        json_put_signed(g_string_append(times, ",\"ts_us\":"), time);
        json_put_signed(g_string_append(times, ",\"ts_ns\":"), time);
        g_string_append(times, time != 0 ? "000" : "");
    }
    bytes_put_slice(out, slice_of(times));
}

static void put_origin(const struct stencil *stencil, const char *position, GString *out)
{
    struct style *style = stencil->style;

    if (style->origin_peer != stencil->peer || strcmp(style->position->str, position) != 0) {
        style->origin_peer = stencil->peer;
        g_string_assign(style->position, position);
        stencil->peer->put_origin(position, g_string_truncate(style->origin, 0));
    }
    bytes_put_slice(out, slice_of(style->origin));
}

static void put_source(const struct message *message, GString *out)
{
    const struct stencil *stencil = message->stencil;
    const struct event *event = message->event;

    bytes_put_slice(out, slice_of(stencil->description));
    put_times(stencil->style, event->time, out);
    if (message->op != OP_SNAPSHOT && message->op != OP_RESET)
        bytes_put_literal(out, ",\"snapshot\":\"false\"");
    else if (event->last && message->is_line)
        bytes_put_literal(out, ",\"snapshot\":\"last\"");
    else
        bytes_put_literal(out, ",\"snapshot\":\"true\"");
    bytes_put_slice(out, slice_of(stencil->subject));
    if (stencil->peer != NULL)
        put_origin(stencil, event->position, out);
    bytes_put_byte(out, '}');
}

static void put_ddl(const struct message *message, GString *out)
{
    const struct stencil *stencil = message->stencil;
    struct slice sql = message->event->change.sql;

    put_source(message, out);
    bytes_put_literal(out, ",\"ts_ms\":");
    json_put_signed(out, message->event->time / G_TIME_SPAN_MILLISECOND);
    json_put_text(g_string_append(out, ",\"databaseName\":"), database_of(stencil));
    if (debezium_names_schema(stencil))
        json_put_text(g_string_append(out, ",\"schemaName\":"), stencil->schema->namespace);
    else
        bytes_put_literal(out, ",\"schemaName\":null");
    if (sql.data != NULL)
        json_put_string(g_string_append(out, ",\"ddl\":"), sql);
    else
        bytes_put_literal(out, ",\"ddl\":null");
}

static const struct stencil_field *put_row(const struct stencil *stencil, const struct value *row,
                                           bool is_old, GString *out)
{
    if (row != NULL)
        return debezium_put_row(stencil, row, is_old, out);
    bytes_put_literal(out, "null");
    return NULL;
}

static const struct stencil_field *put_change(const struct message *message, GString *out)
{
    static const char *const codes[] = {
        [OP_INSERT] = "c", [OP_UPDATE] = "u", [OP_DELETE] = "d",  [OP_TRUNCATE] = "t",
        [OP_GAP] = "gap",  [OP_RESET] = "t",  [OP_SNAPSHOT] = "r"};
    bool has_before = message->op == OP_DELETE || message->event->change.before_is_whole;

    bytes_put_literal(out, "\"before\":");

    const struct stencil_field *refused =
        put_row(message->stencil, has_before ? message->before : NULL, true, out);
    if (refused != NULL)
        return refused;
    bytes_put_literal(out, ",\"after\":");
    refused = put_row(message->stencil, message->after, false, out);
    bytes_put_byte(out, ',');
    put_source(message, out);
    bytes_put_literal(out, ",\"transaction\":null,\"op\":\"");
    bytes_put_slice(out, slice_of_text(codes[message->op]));
    bytes_put_byte(out, '"');
    put_times(message->stencil->style, message->event->time, out);
    return refused;
}

/* Kafka Connect allows nothing beside `schema` and `payload`, but a group's line needs its offset
 * at the top. */
static void start_envelope(const struct message *message, GString *out)
{
    bytes_put_byte(out, '{');
    if (message->is_line)
        message_put_numbers(message, out);
    if (message->op == OP_DDL)
        debezium_put_ddl_schema(message->stencil, out);
    else
        bytes_put_slice(out, slice_of(message->stencil->value_start));
}

static const struct stencil_field *put_value(const struct message *message, GString *out)
{
    bool has_envelope = message->stencil->style->has_envelope;
    const struct stencil_field *refused = NULL;

    if (has_envelope)
        start_envelope(message, out);
    bytes_put_byte(out, '{');
    message_put_numbers(message, out);
    if (message->op == OP_DDL)
        put_ddl(message, out);
    else
        refused = put_change(message, out);
    bytes_put(out, "}}", has_envelope ? 2 : 1);
    return refused;
}

const struct product debezium_product = {
    .has_tombstones = true,
    .new_key_header = "__debezium.newkey",
    .old_key_header = "__debezium.oldkey",
    .prepare = prepare,
    .splits = splits,
    .put_key = put_key,
    .put_value = put_value,
};
