#include "core/decode/envelope.h"

#include "core/base/reading.h"
#include "core/decode/declared.h"

#define SCHEMA_START "{\"schema\":"
#define PAYLOAD_START ",\"payload\":"

static bool is_envelope(const struct json_node *root)
{
    const struct json_node *next = NULL;
    const struct json_node *schema = node_seek(root, slice_of_text("schema"), &next);

    return root->count == 2 && schema != NULL &&
           (schema->kind == NODE_NULL || schema->kind == NODE_OBJECT) &&
           node_seek(root, slice_of_text("payload"), &next) != NULL;
}

/* Splits an envelope as Kafka Connect writes it. Either part may yet prove to be no JSON. */
static bool split(struct slice text, struct slice *schema, struct slice *payload)
{
    struct reader in = reader_of(text);

    if (!reader_skip(&in, SCHEMA_START "{") || in.end[-1] != '}')
        return false;

    const char *middle =
        memmem(in.at, (size_t)(in.end - in.at), PAYLOAD_START, strlen(PAYLOAD_START));
    if (middle == NULL)
        return false;
    *schema = (struct slice){in.at - 1, (size_t)(middle - in.at) + 1};
    middle += strlen(PAYLOAD_START);
    *payload = (struct slice){middle, (size_t)(in.end - 1 - middle)};
    return true;
}

/* The schema is most of a record and seldom new, so it is parsed only then. */
const struct json_node *envelope_open_value(struct decoder *decoder, const GArray **fields,
                                            struct error *error)
{
    const struct json_node *root = NULL;
    struct slice payload;
    struct slice schema;

    if (split(decoder->record->value, &schema, &payload) &&
        cache_find(decoder->declarations, schema, fields) &&
        (root = document_parse(decoder->value, payload, error)) != NULL)
        return root;
    *fields = NULL;
    root = decoder_parse_value(decoder, error);
    if (root == NULL || !is_envelope(root))
        return root;
    node_put(node_get(root, "schema"), g_string_truncate(decoder->text, 0));
    if (!cache_find(decoder->declarations, slice_of(decoder->text), fields)) {
        GArray *declared = declared_by_connect(node_get(root, "schema"));
        cache_add(decoder->declarations, slice_of(decoder->text), declared);
        *fields = declared;
    }
    return node_get(root, "payload");
}

const struct json_node *envelope_open_key(struct decoder *decoder, struct error *error)
{
    struct slice text = decoder->record->key;
    const struct json_node *key = NULL;
    struct slice payload;
    struct slice schema;

    if (split(text, &schema, &payload))
        key = document_parse(decoder->key, payload, error);
    if (key == NULL) {
        key = document_parse(decoder->key, text.length > 0 ? text : slice_of_text("null"), error);
        if (key != NULL && is_envelope(key))
            key = node_get(key, "payload");
    }
    if (key != NULL && (key->kind == NODE_OBJECT || key->kind == NODE_NULL))
        return key;
    error_format(error, ESOURCEGAP, "its key is no JSON object");
    return NULL;
}

GArray *envelope_key_fields(struct decoder *decoder)
{
    struct error ignored;
    const struct json_node *root = document_parse(decoder->value, decoder->record->key, &ignored);

    return root != NULL && is_envelope(root) ? declared_by_connect_key(node_get(root, "schema"))
                                             : NULL;
}

struct slice envelope_namespace(const struct json_node *source)
{
    struct slice schema = node_get(source, "schema")->text;

    return schema.length > 0 ? schema : node_get(source, "db")->text;
}

/* Without a schema or a database, the topic has them, as in server.schema.table. */
int envelope_find_table(struct decoder *decoder, const struct json_node *source,
                        struct known_table **table, struct error *error)
{
    struct slice name = node_get(source, "table")->text;
    struct slice schema = envelope_namespace(source);

    if (name.length > 0 && schema.length > 0)
        return known_table_get(decoder, schema, name, table, error);

    g_auto(GStrv) parts = g_strsplit(decoder->record->topic, ".", -1);
    guint count = g_strv_length(parts);
    return known_table_get(decoder,
                           schema.length > 0 ? schema : slice_of_text(parts[MAX(count, 2) - 2]),
                           name.length > 0 ? name : slice_of_text(parts[count - 1]), table, error);
}

static uint64_t first_number(struct slice text)
{
    struct reader in = reader_of(text);
    int64_t number;

    return node_to_integer(&(struct json_node){.text = reader_digits(&in)}, &number)
               ? (uint64_t)number
               : 0;
}

/* `sequence` starts with the end of the transaction before, as in ["24023119","24023128"]. */
static uint64_t take_lsn(struct decoder *decoder, const struct json_node *source, uint64_t lsn)
{
    struct reader sequence = reader_of(node_get(source, "sequence")->text);

    g_snprintf(decoder->position, sizeof decoder->position, "%X/%X", (unsigned)(lsn >> 32),
               (unsigned)lsn);
    return reader_skip(&sequence, "[\"") ? first_number(reader_rest(&sequence)) : 0;
}

static uint64_t take_coordinates(struct decoder *decoder, struct slice file, struct slice offset)
{
    const char *dot = memrchr(file.data, '.', file.length);
    GString *text = g_string_truncate(decoder->text, 0);

    bytes_put(text, file.data, file.length);
    bytes_put_byte(text, ':');
    bytes_put(text, offset.data, offset.length);
    decoder_set_position(decoder, slice_of(text));
    if (dot == NULL)
        return 0;
    return (first_number((struct slice){dot + 1, (size_t)(file.data + file.length - dot) - 1})
            << 32) +
           first_number(offset);
}

/* Oracle's snapshot has an `scn`, and no commit. SQL Server and Db2 have a `commit_lsn`. */
struct origin envelope_take_source(struct decoder *decoder, const struct json_node *payload)
{
    const struct json_node *source = node_get(payload, "source");
    struct slice text;
    int64_t lsn;

    if (!decoder_set_time(decoder, node_get(source, "ts_us"), 1))
        decoder_set_time(decoder, node_get(source, "ts_ms"), G_TIME_SPAN_MILLISECOND);
    if (node_to_integer(node_get(source, "lsn"), &lsn))
        return (struct origin){take_lsn(decoder, source, (uint64_t)lsn), .step = (uint64_t)lsn};
    if ((text = node_get(source, "file")->text).length > 0)
        return (struct origin){take_coordinates(decoder, text, node_get(source, "pos")->text),
                               .step = first_number(node_get(source, "row")->text)};
    text = node_get(source, "commit_scn")->text;
    decoder_set_position(decoder, node_get(source, "commit_lsn")->text);
    decoder_set_position(decoder, text.length > 0 ? text : node_get(source, "scn")->text);
    return (struct origin){first_number(text), .step = first_number(node_get(source, "scn")->text)};
}
