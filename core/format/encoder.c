#include "core/format/encoder.h"

#include "core/engine/connector.h"
#include "core/format/product.h"
#include "core/model/render.h"

enum {
    USUAL_SIZE = 1 << 18,
    MOST_MESSAGES = 2
};

struct encoder {
    const struct product *product; /* NULL for json */
    unsigned ops;
    struct renderer renderer;
    struct style style;
    GHashTable *stencils;    /* by their table's identity */
    struct stencil *stencil; /* the latest used */
    GString *text;           /* of the latest records */
};

static const struct product *product_of(const struct config *config)
{
    if (config_is(config, "format", "debezium"))
        return &debezium_product;
    return config_is(config, "format", "canal") ? &canal_product : NULL;
}

static int refuse_key(const char *key, const char *formats, struct error *error)
{
    error_set(error, EINVAL, "%s is only for format = %s", key, formats);
    return error_hint(error, "remove it, or change the format");
}

int format_check_config(const struct config *config, struct error *error)
{
    g_auto(GStrv) announced = config_list(config, "announce");

    if (config_is(config, "schema_envelope", "yes") && product_of(config) != &debezium_product)
        return refuse_key("schema_envelope", "debezium", error);
    if (product_of(config) == NULL && config_text(config, "types") != NULL)
        return refuse_key("types", "debezium or canal", error);
    if (product_of(config) == NULL && announced[0] != NULL)
        return refuse_key("announce", "debezium or canal", error);
    return 0;
}

unsigned format_ops(const struct config *config)
{
    g_auto(GStrv) announced = config_list(config, "announce");
    unsigned ops = product_of(config) != NULL ? ~(1U << OP_DDL | 1U << OP_RESET) : ~0U;

    for (enum op op = 0; op <= OP_SNAPSHOT; op++)
        ops |= (unsigned)g_strv_contains((const char **)announced, op_name(op)) << op;
    return ops;
}

struct encoder *encoder_new_json(void)
{
    struct encoder *encoder = g_new0(struct encoder, 1);

    encoder->text = g_string_new(NULL);
    encoder->style = style_new();
    encoder->stencils = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, stencil_free);
    return encoder;
}

struct encoder *encoder_new(const struct config *config, const char *channel,
                            const struct config *source)
{
    const struct peer_ops *peer = source != NULL ? connector_of(source)->peer : NULL;
    struct encoder *encoder = encoder_new_json();
    struct style *style = &encoder->style;

    encoder->product = product_of(config);
    encoder->ops = format_ops(config);
    style->channel = g_strdup(channel);
    style->database = peer != NULL && peer->database != NULL ? peer->database(source) : NULL;
    style->has_envelope = config_is(config, "schema_envelope", "yes");
    style->is_native = config_text(config, "types") != NULL ? config_is(config, "types", "native")
                                                            : style->has_envelope;
    return encoder;
}

void encoder_free(struct encoder *encoder)
{
    if (encoder == NULL)
        return;
    g_hash_table_unref(encoder->stencils);
    g_string_free(encoder->text, TRUE);
    style_clear(&encoder->style);
    g_free(encoder);
}

bool encoder_shows_last(const struct encoder *encoder)
{
    return encoder->product == NULL;
}

static struct stencil *stencil_for(struct encoder *encoder, const struct schema *schema)
{
    struct stencil *stencil = encoder->stencil;

    if (stencil != NULL && stencil->schema == schema)
        return stencil;
    stencil = g_hash_table_lookup(encoder->stencils, schema->identity);
    if (stencil == NULL || stencil->schema->fingerprint != schema->fingerprint) {
        stencil = stencil_new(schema, &encoder->style);
        encoder->product->prepare(stencil);
        g_hash_table_replace(encoder->stencils, stencil->schema->identity, stencil);
    }
    return encoder->stencil = stencil;
}

static const struct value *take_apart(struct slice row, guint count, struct value *values)
{
    struct reader in = reader_of(row);

    for (guint i = 0; row.data != NULL && i < count; i++)
        values[i] = row_next(&in);
    return row.data != NULL ? values : NULL;
}

static bool changes_key(const struct message *message)
{
    const struct stencil *stencil = message->stencil;

    if (message->before == NULL || message->after == NULL)
        return false;
    for (guint rank = 0; rank < stencil->key->len; rank++) {
        guint place = stencil_key_place(stencil, rank);
        if (!value_equal(message->before[place], message->after[place]))
            return true;
    }
    return false;
}

/* Returns how many there are. */
static int make_messages(struct encoder *encoder, const struct event *event, bool as_lines,
                         struct message messages[MOST_MESSAGES])
{
    const struct change *change = &event->change;

    if ((encoder->ops & 1U << change->op) == 0)
        return 0;
    bytes_reset(&encoder->style.scratch, USUAL_SIZE);

    struct stencil *stencil = stencil_for(encoder, change->schema);
    messages[0] = (struct message){event,
                                   stencil,
                                   change->op,
                                   take_apart(change->before, stencil->count, stencil->before),
                                   take_apart(change->after, stencil->count, stencil->after),
                                   event->offset,
                                   as_lines};
    if (!changes_key(messages) || !encoder->product->splits(messages))
        return 1;
    messages[1] = messages[0];
    messages[1].op = OP_INSERT;
    messages[1].before = NULL;
    messages[0].op = OP_DELETE;
    messages[0].after = NULL;
    messages[0].offset = as_lines ? NO_NUMBER : event->offset;
    return 2;
}

void message_put_numbers(const struct message *message, GString *out)
{
    bytes_put_literal(out, "\"offset\":");
    render_number(message->offset, out);
    bytes_put_literal(out, ",\"trx\":");
    render_number(message->event->trx, out);
    bytes_put_byte(out, ',');
}

static int refuse_value(const struct message *message, const struct stencil_field *field,
                        struct error *error)
{
    const struct change *change = &message->event->change;
    const struct value *after = message->after;
    g_autofree char *row = render_row_name(change->schema, change_identity(change));

    if (after != NULL && after[field - message->stencil->fields].kind == VALUE_ABSENT) {
        error_set(error, EDOM, "the source did not send %s of %s, and its type has no marker",
                  field->column->name, row);
        error_private(error, "the source did not send %s of a row of %s", field->column->name,
                      change->schema->label);
        return error_hint(error, "set schema_envelope = no; `before = full` on the channel makes "
                                 "the source send such values");
    }
    error_set(error, EDOM, "%s of %s has a value that the format's type for %s cannot hold",
              field->column->name, row, field->column->type_name);
    error_private(error, "the format cannot hold %s of a row of %s", field->column->name,
                  change->schema->label);
    return error_hint(error, "set %s",
                      field->style->is_native && field->column->array_delimiter == 0
                          ? "types = text"
                          : "types = text and schema_envelope = no");
}

int encoder_put_lines(struct encoder *encoder, const struct event *event, GString *out,
                      struct error *error)
{
    struct message messages[MOST_MESSAGES];
    size_t start = out->len;

    if (encoder->product == NULL) {
        render_event(&encoder->renderer, event, out);
        return 0;
    }
    for (int i = 0, count = make_messages(encoder, event, true, messages); i < count; i++) {
        const struct stencil_field *refused = encoder->product->put_value(&messages[i], out);
        if (refused != NULL) {
            g_string_truncate(out, start);
            return refuse_value(&messages[i], refused, error);
        }
        bytes_put_byte(out, '\n');
    }
    return 0;
}

static int make_json_record(struct encoder *encoder, const struct event *event,
                            struct record *record)
{
    GString *text = encoder->text;

    render_key(event, text);
    size_t key_length = text->len;
    render_event(&encoder->renderer, event, text);
    *record = (struct record){.key = {text->str, key_length},
                              .value = {text->str + key_length, text->len - key_length - 1},
                              .row = change_identity(&event->change)};
    return 1;
}

/* Appends the key and then the value, and sets only their lengths, since the text may yet move. */
static int put_record(struct encoder *encoder, const struct message *message, struct record *record,
                      struct error *error)
{
    const struct value *row = message->after != NULL ? message->after : message->before;
    const struct change *change = &message->event->change;
    const struct stencil_field *refused = NULL;
    GString *text = encoder->text;
    size_t start = text->len;

    if (row != NULL && message->stencil->key->len > 0)
        refused = encoder->product->put_key(message->stencil, row, text);
    *record = (struct record){.key.length = text->len - start,
                              .row = message->after != NULL ? change->after : change->before};
    if (refused == NULL)
        refused = encoder->product->put_value(message, text);
    record->value.length = text->len - start - record->key.length;
    return refused == NULL ? 0 : refuse_value(message, refused, error);
}

static void point_into(const char *text, struct record *records, int count)
{
    for (struct record *record = records; record < records + count; record++) {
        record->key.data = record->key.length > 0 ? text : NULL;
        record->value.data = text + record->key.length;
        text = record->value.data + record->value.length;
    }
}

/* Without its schema. */
static struct slice bare_key(const struct stencil *stencil, struct slice key)
{
    size_t start = stencil->key_start->len;

    return (struct slice){key.data + start, key.length - start - stencil->style->has_envelope};
}

int encoder_make_records(struct encoder *encoder, const struct event *event,
                         struct record records[MOST_RECORDS], struct error *error)
{
    const struct product *product = encoder->product;
    struct message messages[MOST_MESSAGES];

    bytes_reset(&encoder->text, USUAL_SIZE);
    if (product == NULL)
        return make_json_record(encoder, event, records);

    int count = make_messages(encoder, event, false, messages);
    for (int i = 0; i < count; i++) {
        if (put_record(encoder, &messages[i], &records[i], error) != 0)
            return -1;
    }
    point_into(encoder->text->str, records, count);
    if (count == MOST_MESSAGES) {
        records[0].header_name = product->new_key_header;
        records[0].header = bare_key(messages->stencil, records[1].key);
        records[1].header_name = product->old_key_header;
        records[1].header = bare_key(messages->stencil, records[0].key);
    }
    if (count == 0 || messages[0].op != OP_DELETE || !product->has_tombstones ||
        records[0].key.data == NULL)
        return count;
    memmove(records + 1, records, (size_t)count * sizeof *records);
    records[1].value = (struct slice){0};
    return count + 1;
}
