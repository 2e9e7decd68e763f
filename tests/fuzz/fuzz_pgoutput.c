/* PostgreSQL's messages, one a part, down to the log. The event trigger's notes are signed anew. */
#include "connectors/postgres/pgoutput.h"
#include "connectors/postgres/shape.h"
#include "tests/fuzz/capture.h"

INTERCEPT(link_query);
INTERCEPT(shape_query);
INTERCEPT(trigger_read_note);

/* The server has no tables, and calls every type text. */
PGresult *fake_link_query(struct link *link G_GNUC_UNUSED, struct error *error G_GNUC_UNUSED,
                          const char *format, ...)
{
    PGresult *result = PQmakeEmptyPGresult(NULL, PGRES_TUPLES_OK);

    if (strstr(format, "format_type(%u") != NULL) {
        PQsetResultAttrs(result, 1, &(PGresAttDesc){.name = "name"});
        PQsetvalue(result, 0, 0, "text", (int)strlen("text"));
    } else if (strstr(format, "age(") != NULL) {
        PQsetResultAttrs(result, 2, (PGresAttDesc[]){{.name = "is_ancient"}, {.name = "table"}});
        PQsetvalue(result, 0, 0, "f", 1);
    }
    return result;
}

char *fake_shape_query(const struct link *sql G_GNUC_UNUSED,
                       const struct source_setup *setup G_GNUC_UNUSED, const char *condition)
{
    return g_strdup(condition);
}

bool fake_trigger_read_note(const char *key, struct slice message, struct trigger_note *note)
{
    size_t digits = 2 * (size_t)g_checksum_type_get_length(G_CHECKSUM_SHA256);

    if (message.length > digits && slice_is_utf8(message)) {
        g_autofree char *text = g_strndup(message.data + digits, message.length - digits);
        g_autofree char *keyed = g_strconcat(text, key, NULL);
        g_autofree char *signature = g_compute_checksum_for_string(G_CHECKSUM_SHA256, keyed, -1);
        memcpy((char *)message.data, signature, digits);
    }
    return real_trigger_read_note(key, message, note);
}

/* A note counts only if its prefix is the channel's name. */
static void adopt_prefix(struct source_setup *setup, struct slice message)
{
    struct reader in = reader_of(message);

    reader_take(&in, 1 + 1 + 8);
    g_free(setup->name);
    setup->name = g_strndup(in.at, (gsize)(in.end - in.at));
}

void fuzz(unsigned variant, const GPtrArray *parts)
{
    struct resume resume = {.watermark = (uint64_t)variant << 20, .last_commit = variant << 19};
    struct channel_stand_in channel;
    struct error error = {0};
    struct tracker tracker;
    struct decoder decoder;
    struct link link = {0};
    int result = 0;

    capture_start(&channel, "", true);
    tracker_init(&tracker, &link, &channel.setup, channel.output);
    decoder_init(&decoder, &tracker, &resume, 0);
    g_strlcpy(decoder.trigger_key, "7", sizeof decoder.trigger_key);
    for (guint i = 0; result == 0 && i < parts->len; i++) {
        adopt_prefix(&channel.setup, part_at(parts, i));
        result = decoder_take(&decoder, part_at(parts, i), &error);
    }
    if (result != 0)
        check_error(&error);
    decoder_clear(&decoder);
    tracker_clear(&tracker);
    capture_end(&channel);
}
