#include "core/format/debezium_schema.h"

#include "core/base/json.h"
#include "core/format/coding.h"

#define STRUCT_START "{\"type\":\"struct\",\"fields\":["

/* Each item of `fields` is followed by a comma, of which this takes the last away. */
static void end_fields(GString *out, bool is_optional, const char *name)
{
    g_string_truncate(out, out->len - (out->str[out->len - 1] == ','));
    g_string_append_printf(out, "],\"optional\":%s,\"name\":", is_optional ? "true" : "false");
    json_put_text(out, name);
}

static void end_table_fields(const struct stencil *stencil, bool is_optional, const char *suffix,
                             GString *out)
{
    g_autofree char *name =
        g_strjoin(".", stencil->style->channel, stencil->schema->label, suffix, NULL);

    end_fields(out, is_optional, name);
}

static void end_connector_fields(const struct stencil *stencil, const char *suffix, GString *out)
{
    g_autofree char *name =
        g_strjoin(".", "io.debezium.connector", stencil->schema->dialect, suffix, NULL);

    end_fields(out, false, name);
}

static void put_field(GString *out, const char *name, const char *type, bool is_optional)
{
    g_string_append_printf(out, "{\"type\":\"%s\",\"optional\":%s,\"field\":\"%s\"},", type,
                           is_optional ? "true" : "false", name);
}

static void put_column(const struct stencil *stencil, guint place, GString *out)
{
    coding_put_schema(&stencil->fields[place], out);
    bytes_put_byte(out, ',');
}

static void put_row(const struct stencil *stencil, const char *name, GString *out)
{
    bytes_put_literal(out, STRUCT_START);
    for (guint i = 0; i < stencil->count; i++)
        put_column(stencil, i, out);
    end_table_fields(stencil, true, "Value", out);
    g_string_append_printf(out, ",\"field\":\"%s\"},", name);
}

static void put_source(const struct stencil *stencil, GString *out)
{
    const struct origin_field *own = stencil->peer != NULL ? stencil->peer->origin_fields : NULL;

    bytes_put_literal(out, STRUCT_START);
    put_field(out, "version", "string", false);
    put_field(out, "connector", "string", false);
    put_field(out, "name", "string", false);
    put_field(out, "ts_ms", "int64", false);
    bytes_put_literal(out,
                      "{\"type\":\"string\",\"optional\":true,\"name\":\"io.debezium.data.Enum\","
                      "\"version\":1,\"parameters\":{\"allowed\":\"true,first,"
                      "first_in_data_collection,last_in_data_collection,last,false,"
                      "incremental\"},\"default\":\"false\",\"field\":\"snapshot\"},");
    put_field(out, "db", "string", false);
    put_field(out, "sequence", "string", true);
    put_field(out, "ts_us", "int64", true);
    put_field(out, "ts_ns", "int64", true);
    if (debezium_names_schema(stencil))
        put_field(out, "schema", "string", false);
    put_field(out, "table", "string", !debezium_names_schema(stencil));
    for (; own != NULL && own->name != NULL; own++)
        put_field(out, own->name, own->type, own->is_optional);
    end_connector_fields(stencil, "Source", out);
    bytes_put_literal(out, ",\"version\":1,\"field\":\"source\"},");
}

static void put_transaction(GString *out)
{
    bytes_put_literal(out, STRUCT_START);
    put_field(out, "id", "string", false);
    put_field(out, "total_order", "int64", false);
    put_field(out, "data_collection_order", "int64", false);
    end_fields(out, true, "event.block");
    bytes_put_literal(out, ",\"version\":1,\"field\":\"transaction\"},");
}

static void put_numbers(GString *out)
{
    put_field(out, "offset", "int64", true);
    put_field(out, "trx", "int64", true);
}

void debezium_put_key_schema(const struct stencil *stencil, GString *out)
{
    bytes_put_literal(out, "\"schema\":" STRUCT_START);
    for (guint rank = 0; rank < stencil->key->len; rank++)
        put_column(stencil, stencil_key_place(stencil, rank), out);
    end_table_fields(stencil, false, "Key", out);
    bytes_put_literal(out, "},\"payload\":");
}

void debezium_put_value_schema(const struct stencil *stencil, GString *out)
{
    bytes_put_literal(out, "\"schema\":" STRUCT_START);
    put_row(stencil, "before", out);
    put_row(stencil, "after", out);
    put_source(stencil, out);
    put_transaction(out);
    put_field(out, "op", "string", false);
    put_field(out, "ts_ms", "int64", true);
    put_field(out, "ts_us", "int64", true);
    put_field(out, "ts_ns", "int64", true);
    put_numbers(out);
    end_table_fields(stencil, false, "Envelope", out);
    bytes_put_literal(out, ",\"version\":2},\"payload\":");
}

void debezium_put_ddl_schema(const struct stencil *stencil, GString *out)
{
    bytes_put_literal(out, "\"schema\":" STRUCT_START);
    put_source(stencil, out);
    put_field(out, "ts_ms", "int64", false);
    put_field(out, "databaseName", "string", true);
    put_field(out, "schemaName", "string", true);
    put_field(out, "ddl", "string", true);
    put_numbers(out);
    end_connector_fields(stencil, "SchemaChangeValue", out);
    bytes_put_literal(out, ",\"version\":1},\"payload\":");
}
