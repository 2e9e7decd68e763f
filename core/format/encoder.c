#include "core/format/encoder.h"

#include "core/base/json.h"
#include "core/model/render.h"

struct encoder {
    struct renderer renderer;
    GString *text;
};

int format_check_config(const struct config *config, struct error *error)
{
    if (config_is(config, "schema_envelope", "no") && config_text(config, "types") == NULL)
        return 0;
    error_set(error, EINVAL, "schema_envelope and types are only for format = debezium");
    return error_hint(error, "remove them, or change the format");
}

unsigned format_ops(const struct config *config G_GNUC_UNUSED)
{
    return ~0U;
}

struct encoder *encoder_new(const struct config *config G_GNUC_UNUSED,
                            const char *channel G_GNUC_UNUSED,
                            const struct config *source G_GNUC_UNUSED)
{
    struct encoder *encoder = g_new0(struct encoder, 1);

    encoder->text = g_string_new(NULL);
    return encoder;
}

void encoder_free(struct encoder *encoder)
{
    if (encoder == NULL)
        return;
    g_string_free(encoder->text, TRUE);
    g_free(encoder);
}

int encoder_make_records(struct encoder *encoder, const struct event *event,
                         struct record records[MOST_RECORDS], struct error *error G_GNUC_UNUSED)
{
    bytes_reset(&encoder->text, 1 << 20);

    GString *text = encoder->text;
    render_key(event, text);
    size_t key_length = text->len;
    render_event(&encoder->renderer, event, text);
    records[0] = (struct record){.key = {text->str, key_length},
                                 .value = {text->str + key_length, text->len - key_length - 1},
                                 .row = change_identity(&event->change)};
    return 1;
}

int encoder_put_lines(struct encoder *encoder, const struct event *event, GString *out,
                      struct error *error G_GNUC_UNUSED)
{
    render_event(&encoder->renderer, event, out);
    return 0;
}
