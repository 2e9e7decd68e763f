#include "core/model/schema.h"

#include "core/base/json.h"
#include "core/base/lock.h"

#include <xxhash.h>

static void clear_column(void *data)
{
    struct column *column = data;

    g_free(column->name);
    g_free(column->type_name);
    g_free(column->collation);
    g_free(column->source_name);
}

static void clear_cascade_end(struct cascade_end *end)
{
    g_free(end->namespace);
    g_free(end->name);
    g_strfreev(end->columns);
}

static void clear_cascade(void *data)
{
    struct cascade *cascade = data;

    g_free(cascade->name);
    clear_cascade_end(&cascade->parent);
    clear_cascade_end(&cascade->child);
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
    schema->cascades = new_array(sizeof(struct cascade), clear_cascade);
    schema->encoded = g_string_new(NULL);
    schema->json = g_string_new(NULL);
    return schema;
}

static struct cascade_end copy_cascade_end(const struct cascade_end *end)
{
    return (struct cascade_end){g_strdup(end->namespace), g_strdup(end->name),
                                g_strdupv(end->columns)};
}

void schema_add_cascade(struct schema *schema, const struct cascade *cascade)
{
    struct cascade copy = *cascade;

    copy.name = g_strdup(cascade->name);
    copy.parent = copy_cascade_end(&cascade->parent);
    copy.child = copy_cascade_end(&cascade->child);
    g_array_append_val(schema->cascades, copy);
}

int schema_find_column(const struct schema *schema, const char *name)
{
    for (guint i = 0; i < schema->columns->len; i++) {
        if (strcmp(schema_column(schema, i)->name, name) == 0)
            return (int)i;
    }
    return -1;
}

static void encode_cascade_end(const struct cascade_end *end, GString *out)
{
    bytes_put_text(out, end->namespace);
    bytes_put_text(out, end->name);
    bytes_put_varint(out, g_strv_length(end->columns));
    for (char **column = end->columns; *column != NULL; column++)
        bytes_put_text(out, *column);
}

/* A schema with neither collations nor cascades ends before this part. */
static void encode_tail(const struct schema *schema, GString *out)
{
    bool is_needed = schema->cascades->len > 0;

    for (guint i = 0; i < schema->columns->len; i++)
        is_needed |= schema_column(schema, i)->collation != NULL;
    if (!is_needed)
        return;
    for (guint i = 0; i < schema->columns->len; i++) {
        const char *collation = schema_column(schema, i)->collation;
        bytes_put_text(out, collation != NULL ? collation : "");
    }
    bytes_put_varint(out, schema->cascades->len);
    for (guint i = 0; i < schema->cascades->len; i++) {
        const struct cascade *cascade = schema_cascade(schema, i);
        bytes_put_text(out, cascade->name);
        encode_cascade_end(&cascade->parent, out);
        encode_cascade_end(&cascade->child, out);
        bytes_put_byte(out, (int)cascade->on_delete);
        bytes_put_byte(out, (int)cascade->on_update);
        bytes_put_byte(out, cascade->is_loose);
        bytes_put_byte(out, cascade->feeds_others | cascade->is_opaque << 1);
    }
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
    encode_tail(schema, out);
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

bool schema_split_identity(const char *identity, char **namespace, char **name)
{
    char *colon;
    uint64_t length = g_ascii_strtoull(identity, &colon, 10);

    if (*colon != ':' || length >= strlen(colon + 1) || colon[1 + length] != '.')
        return false;
    *namespace = g_strndup(colon + 1, length);
    *name = g_strdup(colon + 2 + length);
    return true;
}

struct schema *schema_seal(struct schema *schema)
{
    schema->label = g_strconcat(schema->namespace, ".", schema->name, NULL);
    schema->identity = schema_identity(schema->namespace, schema->name);
    schema->table_id = XXH3_64bits(schema->identity, strlen(schema->identity)) | 1;
    for (guint i = 0; i < schema->columns->len; i++)
        schema->key_end = schema_column(schema, i)->key_rank > 0 ? i + 1 : schema->key_end;
    schema->has_key = schema->key_end > 0;
    encode(schema, schema->encoded);
    schema->fingerprint = XXH3_64bits(schema->encoded->str, schema->encoded->len);
    prepare_json(schema);
    return schema;
}

static void decode_cascade_end(struct reader *in, struct cascade_end *end)
{
    g_autoptr(GStrvBuilder) columns = g_strv_builder_new();

    end->namespace = reader_text(in);
    end->name = reader_text(in);
    for (uint64_t left = reader_varint(in); left > 0 && !in->overrun; left--) {
        g_autofree char *column = reader_text(in);
        g_strv_builder_add(columns, column);
    }
    end->columns = g_strv_builder_end(columns);
}

static void decode_tail(struct reader *in, struct schema *schema)
{
    for (guint i = 0; i < schema->columns->len; i++) {
        struct slice collation = reader_counted(in);
        if (collation.length > 0)
            g_array_index(schema->columns, struct column, i).collation =
                g_strndup(collation.data, collation.length);
    }
    for (uint64_t left = reader_varint(in); left > 0 && !in->overrun; left--) {
        struct cascade cascade = {.name = reader_text(in)};
        decode_cascade_end(in, &cascade.parent);
        decode_cascade_end(in, &cascade.child);
        cascade.on_delete = reader_byte(in);
        cascade.on_update = reader_byte(in);
        cascade.is_loose = reader_byte(in);

        unsigned doubts = reader_byte(in);
        cascade.feeds_others = doubts & 1;
        cascade.is_opaque = doubts & 2;
        in->overrun |=
            g_strv_length(cascade.parent.columns) != g_strv_length(cascade.child.columns);
        g_array_append_val(schema->cascades, cascade);
    }
}

static struct schema *decode(struct slice encoded)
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
    if (reader_has_more(&in))
        decode_tail(&in, schema);
    if (!in.overrun && !reader_has_more(&in))
        return schema_seal(schema);
    schema_unref(schema);
    return NULL;
}

struct schema *schema_copy(const struct schema *schema)
{
    return decode(slice_of(schema->encoded));
}

/* The shared schemas by their fingerprints. It holds no reference, so they are released only under
 * the lock. */
static GHashTable *shared;
static GMutex shared_lock;

struct schema *schema_decode(struct slice encoded)
{
    uint64_t fingerprint = XXH3_64bits(encoded.data, encoded.length);
    LOCK_FOR_BLOCK(&shared_lock);

    if (shared == NULL)
        shared = g_hash_table_new(g_int64_hash, g_int64_equal);

    struct schema *schema = g_hash_table_lookup(shared, &fingerprint);
    if (schema != NULL && slice_equal(slice_of(schema->encoded), encoded))
        return schema_ref(schema);
    schema = decode(encoded);
    if (schema != NULL && !g_hash_table_contains(shared, &schema->fingerprint)) {
        schema->is_shared = true;
        g_hash_table_insert(shared, &schema->fingerprint, schema);
    }
    return schema;
}

static bool are_utf8(const char *const *texts)
{
    while (*texts != NULL && g_utf8_validate(*texts, -1, NULL))
        texts++;
    return *texts == NULL;
}

#define ARE_UTF8(...) are_utf8((const char *[]){__VA_ARGS__, NULL})

static bool cascade_end_is_utf8(const struct cascade_end *end)
{
    return ARE_UTF8(end->namespace, end->name) && are_utf8((const char *const *)end->columns);
}

bool schema_is_utf8(const struct schema *schema)
{
    bool is_valid = ARE_UTF8(schema->dialect, schema->namespace, schema->name);

    for (guint i = 0; i < schema->columns->len; i++) {
        const struct column *column = schema_column(schema, i);
        is_valid &= ARE_UTF8(column->name, column->type_name, column->collation);
    }
    for (guint i = 0; i < schema->computed->len; i++) {
        const struct computed_column *column =
            &g_array_index(schema->computed, struct computed_column, i);
        is_valid &= ARE_UTF8(column->name, column->type_name, column->expression);
    }
    for (guint i = 0; i < schema->custom_types->len; i++) {
        const struct custom_type *type =
            &g_array_index(schema->custom_types, struct custom_type, i);
        is_valid &= ARE_UTF8(type->namespace, type->type_name, type->definition);
    }
    for (guint i = 0; i < schema->cascades->len; i++) {
        const struct cascade *cascade = schema_cascade(schema, i);
        is_valid &= ARE_UTF8(cascade->name) && cascade_end_is_utf8(&cascade->parent) &&
                    cascade_end_is_utf8(&cascade->child);
    }
    return is_valid;
}

struct schema *schema_ref(const struct schema *schema)
{
    return g_atomic_rc_box_acquire((struct schema *)schema);
}

static void clear_schema(void *data)
{
    struct schema *schema = data;

    if (schema->is_shared)
        g_hash_table_remove(shared, &schema->fingerprint);
    g_free(schema->dialect);
    g_free(schema->namespace);
    g_free(schema->name);
    g_free(schema->label);
    g_free(schema->identity);
    g_array_unref(schema->columns);
    g_array_unref(schema->computed);
    g_array_unref(schema->custom_types);
    g_array_unref(schema->cascades);
    g_string_free(schema->encoded, TRUE);
    g_string_free(schema->json, TRUE);
}

void schema_unref(void *schema)
{
    if (schema != NULL && ((struct schema *)schema)->is_shared) {
        LOCK_FOR_BLOCK(&shared_lock);
        g_atomic_rc_box_release_full(schema, clear_schema);
    } else if (schema != NULL) {
        g_atomic_rc_box_release_full(schema, clear_schema);
    }
}

const struct computed_column *schema_find_computed(const struct schema *schema, const char *name)
{
    for (guint i = 0; i < schema->computed->len; i++) {
        const struct computed_column *column =
            &g_array_index(schema->computed, struct computed_column, i);
        if (strcmp(column->name, name) == 0)
            return column;
    }
    return NULL;
}

struct slice computed_column_formula(const struct computed_column *column)
{
    const char *note = g_strrstr(column->expression, LOCALE_NOTE_START);

    if (note == NULL || !g_str_has_suffix(note, LOCALE_NOTE_END))
        return slice_of_text(column->expression);
    return (struct slice){column->expression, (size_t)(note - column->expression)};
}

struct slice custom_type_labels(const struct custom_type *type)
{
    g_autofree char *start = g_strdup_printf("CREATE TYPE %s AS ENUM (", type->type_name);

    if (!g_str_has_prefix(type->definition, start) || !g_str_has_suffix(type->definition, ")"))
        return (struct slice){0};
    return (struct slice){type->definition + strlen(start),
                          strlen(type->definition) - strlen(start) - strlen(")")};
}

/* In older logs, an extension's type has no definition. */
static bool only_names_extension(const struct custom_type *old, const struct custom_type *type)
{
    return *old->definition == '\0' && g_str_has_prefix(type->definition, "CREATE EXTENSION ") &&
           strcmp(old->type_name, type->type_name) == 0;
}

bool schema_has_same_types(const struct schema *a, const struct schema *b)
{
    for (guint i = 0; a->custom_types->len == b->custom_types->len && i < a->custom_types->len;
         i++) {
        const struct custom_type *one = &g_array_index(a->custom_types, struct custom_type, i);
        const struct custom_type *other = &g_array_index(b->custom_types, struct custom_type, i);
        if (strcmp(one->definition, other->definition) != 0 && !only_names_extension(one, other) &&
            !only_names_extension(other, one))
            return false;
    }
    return a->custom_types->len == b->custom_types->len;
}

/* A range's multirange is not named before PostgreSQL 14. */
static struct slice essence_of(const char *definition)
{
    const char *extra = strstr(definition, ", multirange_type_name = ");

    return (struct slice){definition, extra != NULL
                                          ? (size_t)(extra - definition)
                                          : strlen(definition) - g_str_has_suffix(definition, ")")};
}

bool custom_type_is_spelled_out(const struct custom_type *type)
{
    return g_str_has_prefix(type->definition, "CREATE TYPE ") ||
           g_str_has_prefix(type->definition, "CREATE DOMAIN ");
}

bool custom_type_differs(const struct custom_type *type, const char *definition)
{
    struct custom_type other = {type->namespace, type->type_name, (char *)definition};

    return custom_type_is_spelled_out(type) && custom_type_is_spelled_out(&other) &&
           (custom_type_labels(type).data == NULL || custom_type_labels(&other).data == NULL) &&
           !slice_equal(essence_of(type->definition), essence_of(definition));
}

bool schema_redefines_types(const struct schema *old, const struct schema *new)
{
    for (guint i = 0; i < new->custom_types->len; i++) {
        const struct custom_type *type = &g_array_index(new->custom_types, struct custom_type, i);
        for (guint j = 0; j < old->custom_types->len; j++) {
            const struct custom_type *was =
                &g_array_index(old->custom_types, struct custom_type, j);
            if (strcmp(was->type_name, type->type_name) == 0 &&
                custom_type_differs(type, was->definition))
                return true;
        }
    }
    return false;
}
