/* A definition as text: base64 of counted strings and varints, after the format's number. */
#include "connectors/mysql/ddl/ddl.h"

enum {
    FORMAT = 1
};

static void put_optional(GString *out, const char *text)
{
    bytes_put_byte(out, text != NULL);
    if (text != NULL)
        bytes_put_text(out, text);
}

static char *take_optional(struct reader *in)
{
    return reader_byte(in) != 0 ? reader_text(in) : NULL;
}

static void put_texts(GString *out, char *const *texts)
{
    for (; *texts != NULL; texts++)
        put_optional(out, *texts);
    put_optional(out, NULL);
}

static GStrv take_texts(struct reader *in)
{
    GPtrArray *texts = g_ptr_array_new();
    char *text = NULL;

    do {
        text = take_optional(in);
        g_ptr_array_add(texts, text);
    } while (text != NULL);
    return (GStrv)g_ptr_array_free(texts, FALSE);
}

static unsigned take_up_to(struct reader *in, unsigned most)
{
    uint64_t number = reader_varint(in);

    in->overrun |= number > most;
    return number > most ? 0 : (unsigned)number;
}

static void put_field(GString *out, const struct field *field)
{
    const unsigned numbers[] = {
        field->type,
        field->length,
        field->scale,
        field->key_rank,
        field->is_unsigned,
        field->not_null,
        field->is_generated,
        field->is_virtual + field->is_unsteady,
        field->is_auto_increment,
        field->is_nonnegative,
        field->rounds,
        field->rounded_digits,
        field->rounded_scale,
        field->reads,
    };

    bytes_put_text(out, field->name);
    put_optional(out, field->collation);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        bytes_put_varint(out, numbers[i]);
    if (ddl_has_labels(field->type))
        put_texts(out, field->labels);
}

static void take_field(struct reader *in, GArray *fields)
{
    struct field field = {.name = reader_text(in)};

    field.collation = take_optional(in);
    field.type = take_up_to(in, FIELD_INET6);
    field.length = take_up_to(in, G_MAXUINT);
    field.scale = take_up_to(in, G_MAXUINT);
    field.key_rank = take_up_to(in, G_MAXUINT);
    field.is_unsigned = take_up_to(in, 1);
    field.not_null = take_up_to(in, 1);
    field.is_generated = take_up_to(in, 1);

    unsigned virtuality = take_up_to(in, 2);
    field.is_virtual = virtuality > 0;
    field.is_unsteady = virtuality > 1;
    field.is_auto_increment = take_up_to(in, 1);
    field.is_nonnegative = take_up_to(in, 1);
    field.rounds = take_up_to(in, 1);
    field.rounded_digits = take_up_to(in, G_MAXUINT);
    field.rounded_scale = take_up_to(in, G_MAXUINT);
    field.reads = take_up_to(in, G_MAXUINT);
    if (ddl_has_labels(field.type))
        field.labels = take_texts(in);
    g_array_append_val(fields, field);
}

static void put_foreign_key(GString *out, const struct foreign_key *key)
{
    bytes_put_text(out, key->name);
    put_texts(out, key->columns);
    bytes_put_text(out, key->parent_database);
    bytes_put_text(out, key->parent_name);
    put_texts(out, key->parent_columns);
    bytes_put_varint(out, key->on_delete);
    bytes_put_varint(out, key->on_update);
}

static void take_foreign_key(struct reader *in, GArray *keys)
{
    struct foreign_key key = {.name = reader_text(in)};

    key.columns = take_texts(in);
    key.parent_database = reader_text(in);
    key.parent_name = reader_text(in);
    key.parent_columns = take_texts(in);
    key.on_delete = take_up_to(in, CASCADE_SET_NULL);
    key.on_update = take_up_to(in, CASCADE_SET_NULL);
    in->overrun |= g_strv_length(key.columns) != g_strv_length(key.parent_columns);
    g_array_append_val(keys, key);
}

static void put_index(GString *out, const struct table_index *index)
{
    bytes_put_text(out, index->name);
    bytes_put_varint(out, index->kind);
    bytes_put_varint(out, index->is_named_by_server);
    bytes_put_varint(out, index->parts->len);
    for (guint i = 0; i < index->parts->len; i++) {
        const struct index_part *part = &g_array_index(index->parts, struct index_part, i);
        bytes_put_text(out, part->column);
        bytes_put_varint(out, part->prefix);
    }
}

static void take_index(struct reader *in, GPtrArray *indexes)
{
    g_autofree char *name = reader_text(in);
    struct table_index *index = table_indexes_add(indexes, take_up_to(in, INDEX_PERIOD), name);

    index->is_named_by_server = take_up_to(in, 1);
    for (uint64_t left = reader_varint(in); left > 0 && !in->overrun; left--) {
        g_autofree char *column = reader_text(in);
        table_index_add_part(index, column, take_up_to(in, G_MAXUINT));
    }
}

static GString *encode(const struct definition *definition)
{
    GString *out = g_string_new(NULL);

    bytes_put_varint(out, FORMAT);
    bytes_put_text(out, definition->database);
    bytes_put_text(out, definition->name);
    bytes_put_varint(out, definition->kind);
    put_optional(out, definition->engine);
    put_optional(out, definition->collation);
    bytes_put_varint(out, definition->has_had_foreign_keys);
    bytes_put_varint(out, definition->has_doubtful_indexes);
    bytes_put_varint(out, definition->fields->len);
    for (guint i = 0; i < definition->fields->len; i++)
        put_field(out, fields_at(definition->fields, i));
    bytes_put_varint(out, definition->foreign_keys->len);
    for (guint i = 0; i < definition->foreign_keys->len; i++)
        put_foreign_key(out, &g_array_index(definition->foreign_keys, struct foreign_key, i));
    bytes_put_varint(out, definition->indexes->len);
    for (guint i = 0; i < definition->indexes->len; i++)
        put_index(out, definition->indexes->pdata[i]);
    return out;
}

static struct definition *decode(struct slice bytes)
{
    struct reader in = reader_of(bytes);
    uint64_t format = reader_varint(&in);
    g_autofree char *database = reader_text(&in);
    g_autofree char *name = reader_text(&in);
    g_autoptr(definition_t) definition =
        definition_new(take_up_to(&in, DEFINITION_VIEW), database, name);

    definition->engine = take_optional(&in);
    definition->collation = take_optional(&in);
    definition->has_had_foreign_keys = take_up_to(&in, 1);
    definition->has_doubtful_indexes = take_up_to(&in, 1);
    for (uint64_t left = reader_varint(&in); left > 0 && !in.overrun; left--)
        take_field(&in, definition->fields);
    for (uint64_t left = reader_varint(&in); left > 0 && !in.overrun; left--)
        take_foreign_key(&in, definition->foreign_keys);
    for (uint64_t left = reader_varint(&in); left > 0 && !in.overrun; left--)
        take_index(&in, definition->indexes);
    if (format != FORMAT || in.overrun || reader_has_more(&in))
        return NULL;
    return g_steal_pointer(&definition);
}

struct definition *definition_copy(const struct definition *definition)
{
    g_autoptr(GString) bytes = encode(definition);

    return decode(slice_of(bytes));
}

char *definition_save(const struct definition *definition)
{
    g_autoptr(GString) bytes = encode(definition);

    return g_base64_encode((const guchar *)bytes->str, bytes->len);
}

struct definition *definition_load(const char *text)
{
    gsize length = 0;
    g_autofree guchar *bytes = g_base64_decode(text, &length);

    return decode((struct slice){(const char *)bytes, length});
}
