#include "core/base/digits.h"
#include "core/decode/private.h"

#include <xxhash.h>

enum {
    USUAL_ROW = 64 << 10,
    CACHE_ENTRIES = 4096,
    LONGEST_CACHED = 64 << 10,
    FEW_ENTRIES = 64,
};

#define LATEST_TIME (INT64_C(253402300799) * G_USEC_PER_SEC) /* in the year 9999 */

static void free_text(void *text)
{
    g_string_free(text, TRUE);
}

static guint hash_text(const void *data)
{
    const GString *text = data;

    return (guint)XXH3_64bits(text->str, text->len);
}

static GHashTable *new_cache(GDestroyNotify free_value)
{
    return g_hash_table_new_full(hash_text, (GEqualFunc)g_string_equal, free_text, free_value);
}

bool cache_find(GHashTable *cache, struct slice text, void *found)
{
    GString key = {(char *)text.data, text.length, 0};

    return g_hash_table_lookup_extended(cache, &key, NULL, found);
}

void cache_add(GHashTable *cache, struct slice text, void *made)
{
    if (g_hash_table_size(cache) >= (text.length > LONGEST_CACHED ? FEW_ENTRIES : CACHE_ENTRIES))
        g_hash_table_remove_all(cache);
    g_hash_table_insert(cache, g_string_new_len(text.data, (gssize)text.length), made);
}

static void free_fields(void *fields)
{
    if (fields != NULL)
        g_array_unref(fields);
}

static unsigned accepted_risks(const struct config *channel)
{
    static const char *const names[] = {"repeats", "defaults", "cascades"};
    g_auto(GStrv) items = config_list(channel, "accept");
    unsigned risks = 0;

    for (char **item = items; *item != NULL; item++) {
        for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
            risks |= (unsigned)(g_ascii_strcasecmp(*item, names[i]) == 0) << i;
    }
    return risks;
}

struct decoder *decoder_new(const struct source_setup *setup, struct source_output output)
{
    struct decoder *decoder = g_new(struct decoder, 1);

    *decoder = (struct decoder){
        .setup = setup,
        .output = output,
        .decode = config_is(setup->channel, "format", "debezium") ? decode_debezium
                  : config_is(setup->channel, "format", "canal")  ? decode_canal
                                                                  : decode_line,
        .accepted = accepted_risks(setup->channel),
        .tables = new_cache(known_table_free),
        .declarations = new_cache(free_fields),
        .schemas = new_cache(schema_unref),
        .nameless = schema_seal(schema_new(STANDARD_DIALECT, "", "")),
        .holes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .owed = g_array_new(FALSE, FALSE, sizeof(struct owed_gap)),
        .gaps = g_array_new(FALSE, FALSE, sizeof(struct gap)),
        .value = document_new(),
        .key = document_new(),
        .inferred = g_array_new(FALSE, FALSE, sizeof(struct record_field)),
        .rows = {g_string_new(NULL), g_string_new(NULL), g_string_new(NULL)},
        .text = g_string_new(NULL),
    };
    return decoder;
}

void decoder_free(struct decoder *decoder)
{
    g_hash_table_unref(decoder->tables);
    g_hash_table_unref(decoder->declarations);
    g_hash_table_unref(decoder->schemas);
    schema_unref(decoder->nameless);
    g_hash_table_unref(decoder->holes);
    g_array_unref(decoder->owed);
    g_array_unref(decoder->gaps);
    document_free(decoder->value);
    document_free(decoder->key);
    g_array_unref(decoder->inferred);
    for (int i = 0; i < ROW_COUNT; i++)
        g_string_free(decoder->rows[i], TRUE);
    g_string_free(decoder->text, TRUE);
    g_free(decoder);
}

const struct json_node *decoder_parse_value(struct decoder *decoder, struct error *error)
{
    const struct json_node *root = document_parse(decoder->value, decoder->record->value, error);

    if (root == NULL) {
        g_autofree char *flaw = g_strdup(error->message);
        error_format(error, ESOURCEGAP, "its value %s", flaw);
    }
    return root;
}

void decoder_set_position(struct decoder *decoder, struct slice position)
{
    for (size_t i = 0; i < position.length; i++) {
        if (!g_ascii_isgraph(position.data[i]) || strchr("\"'\\", position.data[i]) != NULL)
            return;
    }
    if (position.length > 0 && position.length < POSITION_SIZE)
        *(char *)mempcpy(decoder->position, position.data, position.length) = '\0';
}

const char *decoder_position(const struct decoder *decoder)
{
    return decoder->position[0] != '\0' ? decoder->position : NULL;
}

bool decoder_set_time(struct decoder *decoder, const struct json_node *time, int64_t unit)
{
    int64_t count;
    bool is_time = node_to_integer(time, &count) && count > 0 && count <= LATEST_TIME / unit;

    if (is_time)
        decoder->time = count * unit;
    return is_time;
}

static int log_alone(struct decoder *decoder, const struct change *change, struct error *error)
{
    log_begin(decoder->output.log, decoder->time, decoder->position);
    if (log_append(decoder->output.log, change, error) != 0)
        return -1;
    log_commit(decoder->output.log);
    return 0;
}

int decoder_log(struct decoder *decoder, enum op op, const struct schema *schema,
                struct error *error)
{
    return log_alone(decoder, &(struct change){op, .schema = schema}, error);
}

int decoder_log_gap(struct decoder *decoder, struct gap gap, struct error *error)
{
    char cause = (char)gap.cause;

    return log_alone(decoder, &(struct change){OP_GAP, gap.schema, .note = {&cause, 1}}, error);
}

int decoder_end_earlier(struct decoder *decoder, struct error *error)
{
    decoder->kept_size = 0;
    return lane_commit(decoder->lane, decoder->output.log, error);
}

/* A topic's name has 249 characters at most, and none that JSON would escape. */
static void take_place(struct decoder *decoder, const struct input *record)
{
    char *at = stpcpy(stpcpy(decoder->position, record->topic), ":");

    at = stpcpy(digits_write(at, (uint64_t)record->partition), ":");
    *digits_write(at, (uint64_t)record->offset) = '\0';
    decoder->time = CLAMP(record->time, 0, LATEST_TIME);
}

static void begin_record(struct decoder *decoder, struct lane *lane, const struct input *record)
{
    take_place(decoder, record);
    decoder->record = record;
    decoder->lane = lane;
    decoder->is_passed_over = decoder->is_repeat = decoder->is_dropped = false;
    decoder->span = lane->held > 0 ? lane->span : lane->memory->logged;
    if (record->follows_loss)
        decoder->span.run = 0;
    decoder->kept_size = spool_size(lane->changes);
    lane->trail = record->stamp != NULL ? record->stamp->trail : (struct slice){0};
    g_array_set_size(decoder->inferred, 0);
    g_array_set_size(decoder->gaps, 0);
    for (int i = 0; i < ROW_COUNT; i++)
        bytes_reset(&decoder->rows[i], USUAL_ROW);
    bytes_reset(&decoder->text, USUAL_ROW);
}

/* A transaction has the time and the position of its last record that has a value. */
static int end_record(struct decoder *decoder, bool goes_on, struct error *error)
{
    const struct input *record = decoder->record;
    struct lane *lane = decoder->lane;

    lane->span = decoder->span;
    if (lane->held++ == 0 || record->value.length > 0) {
        lane->time = decoder->time;
        g_strlcpy(lane->position, decoder->position, sizeof lane->position);
    }
    if (record->stamp != NULL && record->stamp->is_end)
        lane->memory->deleted_key = 0;
    if ((record->stamp != NULL ? record->stamp->is_end : !goes_on) &&
        lane_commit(lane, decoder->output.log, error) != 0)
        return -1;
    for (guint i = 0; i < decoder->gaps->len; i++) {
        if (decoder_log_gap(decoder, g_array_index(decoder->gaps, struct gap, i), error) != 0)
            return -1;
    }
    return 0;
}

int decoder_read(struct decoder *decoder, struct lane *lane, const struct input *record,
                 struct error *error)
{
    begin_record(decoder, lane, record);

    int goes_on = decoder->decode(decoder, error);
    if (goes_on >= 0 && (record->cascade.length == 0 || cascades_take_header(decoder, error) == 0))
        return end_record(decoder, goes_on, error);
    if (error->code == ESOURCEGAP)
        spool_cut(lane->changes, decoder->kept_size);
    return -1;
}

/* Where no table is known, the gap is about none, and still shows in the events. */
static void add_gaps(struct decoder *decoder)
{
    g_autoptr(GPtrArray) tables = known_tables_of_topic(decoder, decoder->record->topic);

    for (guint i = 0; i < tables->len; i++)
        known_table_add_gap(decoder, tables->pdata[i], GAP_UNTOLD);
    if (decoder->gaps->len == 0)
        g_array_append_vals(decoder->gaps, &(struct gap){.schema = decoder->nameless}, 1);
}

int decoder_skip(struct decoder *decoder, struct lane *lane, const struct input *record,
                 struct error *error)
{
    begin_record(decoder, lane, record);
    if (lane_release_delete(lane, error) != 0)
        return -1;
    decoder->span.run = 0;
    add_gaps(decoder);
    holes_add(decoder, record->topic, HOLE_SKIPPED);
    return end_record(decoder, false, error);
}

int decoder_note_loss(struct decoder *decoder, const struct input *record, struct error *error)
{
    struct lane_memory memory = {0};
    struct lane *lane = lane_new(decoder->output.directory, &memory);
    int result = decoder_skip(decoder, lane, record, error);

    lane_free(lane);
    return result;
}

void decoder_note_hole(struct decoder *decoder, const struct input *record)
{
    take_place(decoder, record);
    holes_add(decoder, record->topic, HOLE_COMPACTED);
}

int decoder_log_owed(struct decoder *decoder, struct error *error)
{
    holes_owe_gaps(decoder);
    for (guint i = 0; i < decoder->owed->len; i++) {
        struct owed_gap owed = g_array_index(decoder->owed, struct owed_gap, i);
        if (!known_table_is_shown(owed.table))
            known_table_flag(decoder, owed.table, TABLE_MISSED, true);
        else if (decoder_log_gap(decoder, (struct gap){owed.table->schema, owed.cause}, error) != 0)
            return -1;
    }
    g_array_set_size(decoder->owed, 0);
    return 0;
}
