#include "core/model/schema.h"

#include "core/base/json.h"

#include <xxhash.h>

static void clear_column(void *data)
{
    struct column *column = data;

    g_free(column->name);
    g_free(column->type_name);
}

static void clear_computed(void *data)
{
    struct computed_column *column = data;

    g_free(column->name);
    g_free(column->type_name);
    g_free(column->expression);
}

static void clear_custom_type(void *data)
{
    struct custom_type *type = data;

    g_free(type->namespace);
    g_free(type->type_name);
    g_free(type->definition);
}

static GArray *new_array(guint element_size, GDestroyNotify clear)
{
    GArray *array = g_array_new(FALSE, FALSE, element_size);

    g_array_set_clear_func(array, clear);
    return array;
}

struct schema *schema_new(const char *dialect, const char *namespace, const char *name)
{
    struct schema *schema = g_atomic_rc_box_new0(struct schema);

    schema->dialect = g_strdup(dialect);
    schema->namespace = g_strdup(namespace);
    schema->name = g_strdup(name);
    schema->columns = new_array(sizeof(struct column), clear_column);
    schema->computed = new_array(sizeof(struct computed_column), clear_computed);
    schema->custom_types = new_array(sizeof(struct custom_type), clear_custom_type);
    schema->encoded = g_string_new(NULL);
    schema->json = g_string_new(NULL);
    return schema;
}

static void encode(const struct schema *schema, GString *out)
{
    bytes_put_text(out, schema->dialect);
    bytes_put_text(out, schema->namespace);
    bytes_put_text(out, schema->name);

    bytes_put_varint(out, schema->columns->len);
    for (guint i = 0; i < schema->columns->len; i++) {
        const struct column *column = schema_column(schema, i);
        bytes_put_text(out, column->name);
        bytes_put_text(out, column->type_name);
        bytes_put_byte(out, (int)column->type);
        bytes_put_byte(out, column->array_delimiter);
        bytes_put_byte(out, column->not_null);
        bytes_put_varint(out, column->key_rank);
    }
    bytes_put_varint(out, schema->computed->len);
    for (guint i = 0; i < schema->computed->len; i++) {
        const struct computed_column *column =
            &g_array_index(schema->computed, struct computed_column, i);
        bytes_put_text(out, column->name);
        bytes_put_text(out, column->type_name);
        bytes_put_text(out, column->expression);
        bytes_put_varint(out, column->place);
    }
    bytes_put_varint(out, schema->custom_types->len);
    for (guint i = 0; i < schema->custom_types->len; i++) {
        const struct custom_type *type =
            &g_array_index(schema->custom_types, struct custom_type, i);
        bytes_put_text(out, type->namespace);
        bytes_put_text(out, type->type_name);
        bytes_put_text(out, type->definition);
    }
}

/* DDL that is about no table has empty names. */
static void put_name(GString *json, const char *name)
{
    if (*name != '\0')
        json_put_text(json, name);
    else
        bytes_put_literal(json, "null");
}

/* Escapes each name once, for all the events that will show it. */
static void prepare_json(struct schema *schema)
{
    GString *json = schema->json;

    bytes_put_literal(json, "\"schema\":");
    put_name(json, schema->namespace);
    bytes_put_literal(json, ",\"table\":");
    put_name(json, schema->name);
    schema->json_table.length = json->len;
    for (guint i = 0; i < schema->columns->len; i++) {
        struct column *column = &g_array_index(schema->columns, struct column, i);
        size_t start = json->len;
        json_put_text(json, column->name);
        bytes_put_byte(json, ':');
        column->json_name.length = json->len - start;
    }

    schema->json_table.data = json->str;
    const char *next = json->str + schema->json_table.length;
    for (guint i = 0; i < schema->columns->len; i++) {
        struct column *column = &g_array_index(schema->columns, struct column, i);
        column->json_name.data = next;
        next += column->json_name.length;
    }
}

char *schema_identity(const char *namespace, const char *name)
{
    return g_strdup_printf("%zu:%s.%s", strlen(namespace), namespace, name);
}

struct schema *schema_seal(struct schema *schema)
{
    schema->label = g_strconcat(schema->namespace, ".", schema->name, NULL);
    schema->identity = schema_identity(schema->namespace, schema->name);
    schema->table_id = XXH3_64bits(schema->identity, strlen(schema->identity)) | 1;
    for (guint i = 0; i < schema->columns->len; i++)
        schema->has_key |= schema_column(schema, i)->key_rank > 0;
    encode(schema, schema->encoded);
    schema->fingerprint = XXH3_64bits(schema->encoded->str, schema->encoded->len);
    prepare_json(schema);
    return schema;
}

struct schema *schema_decode(struct slice encoded)
{
    struct reader in = reader_of(encoded);
    g_autofree char *dialect = reader_text(&in);
    g_autofree char *namespace = reader_text(&in);
    g_autofree char *name = reader_text(&in);
    struct schema *schema = schema_new(dialect, namespace, name);

    for (uint64_t left = reader_varint(&in); left > 0 && !in.overrun; left--) {
        struct column column = {.name = reader_text(&in)};
        column.type_name = reader_text(&in);
        column.type = reader_byte(&in);
        column.array_delimiter = (char)reader_byte(&in);
        column.not_null = reader_byte(&in);
        column.key_rank = (unsigned)reader_varint(&in);
        in.overrun |= column.type >= TYPE_COUNT;
        g_array_append_val(schema->columns, column);
    }
    for (uint64_t left = reader_varint(&in); left > 0 && !in.overrun; left--) {
        struct computed_column column = {.name = reader_text(&in)};
        column.type_name = reader_text(&in);
        column.expression = reader_text(&in);
        column.place = (unsigned)reader_varint(&in);
        g_array_append_val(schema->computed, column);
    }
    for (uint64_t left = reader_varint(&in); left > 0 && !in.overrun; left--) {
        struct custom_type type = {.namespace = reader_text(&in)};
        type.type_name = reader_text(&in);
        type.definition = reader_text(&in);
        g_array_append_val(schema->custom_types, type);
    }
    if (!in.overrun && !reader_has_more(&in))
        return schema_seal(schema);
    schema_unref(schema);
    return NULL;
}

struct schema *schema_ref(const struct schema *schema)
{
    return g_atomic_rc_box_acquire((struct schema *)schema);
}

static void clear_schema(void *data)
{
    struct schema *schema = data;

    g_free(schema->dialect);
    g_free(schema->namespace);
    g_free(schema->name);
    g_free(schema->label);
    g_free(schema->identity);
    g_array_unref(schema->columns);
    g_array_unref(schema->computed);
    g_array_unref(schema->custom_types);
    g_string_free(schema->encoded, TRUE);
    g_string_free(schema->json, TRUE);
}

void schema_unref(void *schema)
{
    if (schema != NULL)
        g_atomic_rc_box_release_full(schema, clear_schema);
}
