#include "tests/fuzz/capture.h"

#include "core/format/encoder.h"
#include "core/rules/normal.h"

INTERCEPT(log_begin);
INTERCEPT(log_append);

static bool is_trusting;
static int64_t latest_time;
static char latest_position[POSITION_SIZE];

void fake_log_begin(struct log_writer *writer G_GNUC_UNUSED, int64_t time, const char *position)
{
    latest_time = time;
    g_strlcpy(latest_position, position, sizeof latest_position);
}

int fake_log_append(struct log_writer *writer G_GNUC_UNUSED, const struct change *change,
                    struct error *error G_GNUC_UNUSED)
{
    check_change(change);
    return 0;
}

static struct log_writer *idle_writer(void)
{
    static struct log_writer *writer;
    struct error error = {0};

    if (writer == NULL && log_create(scratch_directory(), 1, &error) == 0) {
        struct log *log = log_open(scratch_directory(), 1, &error);
        writer = log != NULL ? log_writer_open(log, &error) : NULL;
        log_unref(log);
    }
    require(writer != NULL, slice_of_text(error.message));
    return writer;
}

void capture_start(struct channel_stand_in *channel, const char *config, bool trusts_values)
{
    g_autofree char *text = g_strconcat("source = s\nexclude = other*\n", config, NULL);

    is_trusting = trusts_values;
    fake_log_begin(NULL, 0, "");
    channel->setup = (struct source_setup){.channel = config_of(&channel_kind, text)};
    channel->setup.tables = selection_new(channel->setup.channel);
    channel->output = (struct source_output){idle_writer(), catalog_decode(slice_of_text("")),
                                             scratch_directory()};
}

void capture_end(struct channel_stand_in *channel)
{
    g_autoptr(GString) saved = g_string_new(NULL);

    catalog_encode(channel->output.catalog, saved);

    g_autoptr(catalog_t) loaded = catalog_decode(slice_of(saved));
    require(loaded != NULL, slice_of(saved));
    catalog_free(channel->output.catalog);
    selection_free(channel->setup.tables);
    config_unref(channel->setup.channel);
    g_free(channel->setup.name);
}

/* Returns whether its values are all of their types. */
static bool check_row(const struct schema *schema, struct slice row)
{
    struct reader values = reader_of(row);
    bool is_sound = true;

    for (guint i = 0; row.data != NULL && i < schema->columns->len; i++) {
        struct value value = row_next(&values);
        if (is_trusting && value.kind == VALUE_TEXT)
            is_sound &=
                slice_is_utf8(value.text) && normal_is_value(schema_column(schema, i), value.text);
    }
    require(!values.overrun && !reader_has_more(&values), row);
    return is_sound;
}

/* To save time, a change is tried in only one of the other formats, chosen by its size. */
static int put_in_other_format(const struct event *event, GString *lines, struct error *error)
{
    static const char *const texts[] = {
        "format = debezium", "format = debezium\nschema_envelope = yes\nannounce = ddl, reset",
        "format = canal", "format = canal\ntypes = native"};
    static struct config *configs[G_N_ELEMENTS(texts)];
    const struct change *change = &event->change;
    size_t place =
        (change->schema->encoded->len + change_latest(change).length) % G_N_ELEMENTS(texts);

    if (configs[place] == NULL)
        configs[place] = config_of(&group_kind, texts[place]);

    g_autoptr(encoder_t) encoder = encoder_new(configs[place], "channel", NULL);
    return encoder_put_lines(encoder, event, lines, error);
}

static void check_storable(const struct schema *schema)
{
    static uint64_t latest;

    if (schema->fingerprint == latest)
        return;

    g_autoptr(schema_ref_t) stored = schema_decode(slice_of(schema->encoded));
    require(stored != NULL && stored->fingerprint == schema->fingerprint,
            slice_of(schema->encoded));
    latest = schema->fingerprint;
}

void check_change(const struct change *change)
{
    struct event event = {*change, 1, 1, true, latest_time, latest_position, ""};
    g_autoptr(GString) lines = g_string_new(NULL);
    bool is_sound = check_row(change->schema, change->before);
    struct error error = {0};

    is_sound &= check_row(change->schema, change->after);
    is_sound &= !is_trusting || change->sql.data == NULL || slice_is_utf8(change->sql);
    check_storable(change->schema);
    render_event(&(struct renderer){0}, &event, lines);
    if (put_in_other_format(&event, lines, &error) != 0)
        check_error(&error);
    require(!is_sound || is_json(slice_of(lines)), slice_of(lines));
}
