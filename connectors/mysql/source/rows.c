#include "connectors/mysql/source/rows.h"

#include "connectors/mysql/binlog/unpack.h"
#include "connectors/mysql/binlog/wire.h"
#include "connectors/mysql/source/mark.h"
#include "connectors/mysql/source/merge.h"
#include "connectors/mysql/values/layout.h"
#include "core/model/cascade.h"

enum {
    MOST_MAPS = 20000, /* a table gets a new id whenever the server opens it anew */
    USUAL_ROW = 64 << 10,
    /* Among a row event's flags. With either, no cascade goes unlogged. */
    NO_FOREIGN_KEY_CHECKS = 2,
    CASCADES_ARE_LOGGED = 16, /* MySQL's, from 9.6 on */
};

#define NO_ID UINT64_MAX

struct mapped_table {
    uint64_t id;
    GString *map; /* the event, after the id and the flags */
    char *database;
    char *name;
    struct slice columns;

    /* The rest goes with this version of the register. */
    unsigned version;
    bool is_captured;
    bool is_needed; /* also if its changes cascade into one that is */
    bool is_met;
    bool has_marks;
    uint64_t cleared_id;   /* of the last table that was found to be no MERGE part of this one */
    struct layout *layout; /* NULL if it is not needed, or lacks its metadata */
    struct schema *schemas[2]; /* for rows written with foreign key checks, and without */
};

struct row_decoder {
    struct table_register *tables;
    struct charsets *charsets;
    GHashTable *maps;      /* by id */
    unsigned maps_version; /* the register's, when they were last forgotten */
    GString *unpacked;
    GString *before;
    GString *after;

    /* Of the statement that is being examined. */
    GArray *mapped_ids;
    uint64_t written_id; /* of its last rows; NO_ID before the first */
    GPtrArray *parts;    /* see rows_merged_parts */
};

struct row_event {
    struct mapped_table *table;
    enum op op;
    bool checks_keys;
    bool is_compressed;
    bool is_whole;
    struct slice images;
};

static void forget_layout(struct mapped_table *table)
{
    g_clear_pointer(&table->layout, layout_free);
    g_clear_pointer(&table->schemas[0], schema_unref);
    g_clear_pointer(&table->schemas[1], schema_unref);
}

static void free_table(void *data)
{
    struct mapped_table *table = data;

    forget_layout(table);
    g_string_free(table->map, TRUE);
    g_free(table->database);
    g_free(table->name);
    g_free(table);
}

struct row_decoder *row_decoder_new(struct table_register *tables, struct charsets *charsets)
{
    struct row_decoder *decoder = g_new(struct row_decoder, 1);

    *decoder =
        (struct row_decoder){tables,
                             charsets,
                             g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_table),
                             tables->version,
                             g_string_new(NULL),
                             g_string_new(NULL),
                             g_string_new(NULL),
                             g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                             NO_ID,
                             g_ptr_array_new_with_free_func(g_free)};
    return decoder;
}

void row_decoder_free(struct row_decoder *decoder)
{
    if (decoder == NULL)
        return;
    g_hash_table_unref(decoder->maps);
    g_string_free(decoder->unpacked, TRUE);
    g_string_free(decoder->before, TRUE);
    g_string_free(decoder->after, TRUE);
    g_array_unref(decoder->mapped_ids);
    g_ptr_array_unref(decoder->parts);
    g_free(decoder);
}

void rows_forget_old_maps(struct row_decoder *decoder)
{
    if (g_hash_table_size(decoder->maps) > MOST_MAPS ||
        decoder->maps_version != decoder->tables->version)
        g_hash_table_remove_all(decoder->maps);
    decoder->maps_version = decoder->tables->version;
}

/* Returns the type of the write that goes with this type of row event, or 0. */
static enum binlog_type kind_of(enum binlog_type type)
{
    static const enum binlog_type writes[] = {BINLOG_WRITE, BINLOG_WRITE_V1,
                                              BINLOG_COMPRESSED_WRITE, BINLOG_COMPRESSED_WRITE_V1};

    for (size_t i = 0; i < G_N_ELEMENTS(writes); i++) {
        if (type >= writes[i] && type <= writes[i] + OP_DELETE)
            return writes[i];
    }
    return type == BINLOG_PARTIAL_UPDATE ? BINLOG_WRITE : 0;
}

bool rows_are_in(enum binlog_type type)
{
    return type == BINLOG_TABLE_MAP || kind_of(type) != 0;
}

static int describe(struct row_decoder *decoder, struct mapped_table *table, struct error *error)
{
    struct dictionary *dictionary = &decoder->tables->dictionary;
    const struct known_table *known = dictionary_get(dictionary, table->database, table->name);

    forget_layout(table);
    table->version = decoder->tables->version;
    table->is_met = false;
    table->cleared_id = NO_ID;
    table->is_captured = register_captures(decoder->tables, table->database, table->name);
    table->has_marks = marks_are_in(table->name);
    table->is_needed = table->is_captured || table->has_marks ||
                       dictionary_cascades_from(dictionary, table->database, table->name);
    if (!table->is_needed)
        return 0;
    table->layout = layout_parse(table->columns, dictionary->client, decoder->charsets,
                                 known != NULL ? known->definition : NULL, error);
    if (table->layout == NULL)
        return error->code == ENODATA ? 0
                                      : error_wrap(error, "%s.%s", table->database, table->name);
    for (size_t i = 0; i < G_N_ELEMENTS(table->schemas); i++) {
        struct schema *schema =
            fields_to_schema(table->database, table->name, table->layout->fields);
        dictionary_add_cascades(dictionary, schema, i == 0);
        table->schemas[i] = schema_seal(schema);
    }
    return 0;
}

static char *take_name(struct reader *in)
{
    struct slice name = reader_take(in, reader_packed(in));

    reader_byte(in);
    return g_utf8_make_valid(name.data, (gssize)name.length);
}

static struct mapped_table *take_map(struct row_decoder *decoder, struct slice body,
                                     struct error *error)
{
    struct reader in = reader_of(body);
    uint64_t id = reader_little_endian(&in, 6);
    struct mapped_table *table = g_hash_table_lookup(decoder->maps, &id);

    reader_take(&in, 2);

    struct slice map = reader_rest(&in);
    if (table != NULL && slice_equal(slice_of(table->map), map))
        return table->version == decoder->tables->version || describe(decoder, table, error) == 0
                   ? table
                   : NULL;
    table = g_new(struct mapped_table, 1);
    *table = (struct mapped_table){id, .map = g_string_new_len(map.data, (gssize)map.length)};
    g_hash_table_replace(decoder->maps, &table->id, table);
    in = reader_of(slice_of(table->map));
    table->database = take_name(&in);
    table->name = take_name(&in);
    table->columns = reader_rest(&in);
    if (in.overrun)
        binlog_fail_as_malformed("a table map cut short", error);
    return !in.overrun && describe(decoder, table, error) == 0 ? table : NULL;
}

static bool take_full_bitmap(struct reader *in, uint64_t bits)
{
    struct slice bitmap = reader_take(in, (bits + 7) / 8);
    unsigned missing = 0;

    for (size_t i = 0; i < bitmap.length; i++)
        missing |= ~(unsigned)bitmap.data[i] & (i < bits / 8 ? 0xff : (1U << bits % 8) - 1);
    return missing == 0;
}

/* `table` is NULL for the event without rows that may close a statement. */
static int take_apart(struct row_decoder *decoder, enum binlog_type type, struct slice body,
                      struct row_event *event, struct error *error)
{
    bool is_mariadb = decoder->tables->dictionary.client->is_mariadb;
    unsigned no_cascades = NO_FOREIGN_KEY_CHECKS | (is_mariadb ? 0 : CASCADES_ARE_LOGGED);
    enum binlog_type kind = kind_of(type);
    struct reader in = reader_of(body);
    uint64_t id = reader_little_endian(&in, 6);

    event->table = g_hash_table_lookup(decoder->maps, &id);
    event->op = type == BINLOG_PARTIAL_UPDATE ? OP_UPDATE : (enum op)(type - kind);
    event->checks_keys = !(reader_little_endian(&in, 2) & no_cascades);
    event->is_compressed = kind >= BINLOG_COMPRESSED_WRITE_V1;
    if (kind == BINLOG_WRITE || kind == BINLOG_COMPRESSED_WRITE)
        reader_take(&in, reader_little_endian(&in, 2) - 2);

    uint64_t width = reader_packed(&in);
    event->is_whole = take_full_bitmap(&in, width);
    if (event->op == OP_UPDATE)
        event->is_whole &= take_full_bitmap(&in, width);
    event->images = reader_rest(&in);
    if (in.overrun || (event->table == NULL && event->images.length > 0) ||
        (event->table != NULL && event->table->layout != NULL &&
         width != event->table->layout->logged_fields))
        return binlog_fail_as_malformed("rows that do not go with their table map", error);
    return 0;
}

/* New rows set off no cascade. */
static bool matters(const struct row_event *event)
{
    if (event->table != NULL && event->table->has_marks)
        return event->op == OP_INSERT && event->is_whole && event->table->layout != NULL;
    return event->table != NULL &&
           (event->table->is_captured ||
            (event->table->is_needed && event->op != OP_INSERT && event->checks_keys));
}

static void note_map(struct row_decoder *decoder, const struct mapped_table *table)
{
    if (decoder->written_id != NO_ID)
        g_array_set_size(decoder->mapped_ids, 0);
    decoder->written_id = NO_ID;
    g_array_append_val(decoder->mapped_ids, table->id);
}

static uint64_t width_of(const struct mapped_table *table)
{
    struct reader in = reader_of(table->columns);

    return reader_packed(&in);
}

/* A statement that writes a MERGE table maps its parts too. */
static int find_parts(struct row_decoder *decoder, struct mapped_table *table, struct error *error)
{
    bool is_new = decoder->written_id != table->id;

    decoder->written_id = table->id;
    for (guint i = 0; is_new && i < decoder->mapped_ids->len; i++) {
        const struct mapped_table *part =
            g_hash_table_lookup(decoder->maps, &g_array_index(decoder->mapped_ids, uint64_t, i));
        if (part == NULL || part == table || !part->is_captured || part->id == table->cleared_id ||
            width_of(part) != width_of(table))
            continue;

        int found =
            merge_may_reach(decoder->tables, &(struct table_name){table->database, table->name},
                            &(struct table_name){part->database, part->name}, error);
        if (found < 0)
            return -1;
        if (found)
            g_ptr_array_add(decoder->parts, schema_identity(part->database, part->name));
        else
            table->cleared_id = part->id;
    }
    return 0;
}

const GPtrArray *rows_merged_parts(const struct row_decoder *decoder)
{
    return decoder->parts;
}

int rows_examine(struct row_decoder *decoder, enum binlog_type type, struct slice body,
                 struct error *obstacle, struct error *error)
{
    struct row_event event;

    obstacle->code = 0;
    if (decoder->parts->len > 0)
        g_ptr_array_set_size(decoder->parts, 0);
    if (type == BINLOG_TABLE_MAP) {
        const struct mapped_table *table = take_map(decoder, body, error);
        if (table == NULL)
            return -1;
        note_map(decoder, table);
        return table->is_needed;
    }
    if (take_apart(decoder, type, body, &event, error) != 0 ||
        (event.table != NULL && find_parts(decoder, event.table, error) != 0))
        return -1;
    if (event.table == NULL || !matters(&event))
        return 0;
    if (event.table->layout == NULL || !event.is_whole) {
        const char *setting = event.is_whole ? "binlog_row_metadata" : "binlog_row_image";
        error_set(obstacle, EINVAL, "rows of %s.%s were logged without %s = FULL",
                  event.table->database, event.table->name, setting);
        error_hint(obstacle, "set %s = FULL, for the server and every session", setting);
    }
    return 1;
}

/* The server deletes a versioned table's row by ending its period. Returns whether the change has a
 * current row. */
static bool leave_out_history(struct change *change, bool is_old_past, bool is_new_past)
{
    bool has_old = change->op != OP_INSERT && !is_old_past;
    bool has_new = change->op != OP_DELETE && !is_new_past;

    change->op = !has_old ? OP_INSERT : has_new ? OP_UPDATE : OP_DELETE;
    change->before = has_old ? change->before : (struct slice){0};
    change->after = has_new ? change->after : (struct slice){0};
    change->before_is_whole = has_old;
    return has_old || has_new;
}

/* Returns 1; 0 if it is only of a table's history; or -1. */
static int take_change(struct row_decoder *decoder, enum binlog_type type,
                       const struct row_event *event, struct reader *images, struct change *change,
                       struct error *error)
{
    struct layout *layout = event->table->layout;
    struct slice old_image = {images->at, 0};
    bool is_old_past = layout->has_history && layout_is_history(layout, *images);

    *change = (struct change){event->op, event->table->schemas[!event->checks_keys],
                              .before_is_whole = event->op != OP_INSERT};
    if (event->op != OP_INSERT) {
        bytes_reset(&decoder->before, USUAL_ROW);
        if (layout_take_row(layout, images, decoder->before, error) != 0)
            return -1;
        change->before = slice_of(decoder->before);
        old_image.length = (size_t)(images->at - old_image.data);
    }

    bool is_new_past = layout->has_history && layout_is_history(layout, *images);
    if (event->op != OP_DELETE) {
        bytes_reset(&decoder->after, USUAL_ROW);
        if ((type == BINLOG_PARTIAL_UPDATE
                 ? layout_take_partial_row(layout, old_image, images, decoder->after, error)
                 : layout_take_row(layout, images, decoder->after, error)) != 0)
            return -1;
        change->after = slice_of(decoder->after);
    }
    return !layout->has_history || leave_out_history(change, is_old_past, is_new_past);
}

static int gap_table(struct row_decoder *decoder, const struct mapped_table *table,
                     struct error *error)
{
    if (register_gap(decoder->tables, table->database, table->name, error) != 0)
        return -1;
    return register_gap_below(decoder->tables, table->database, table->name, error);
}

/* The log cannot show the change of a parent that is not captured, so its children get a gap. */
static int log_changes(struct row_decoder *decoder, enum binlog_type type,
                       const struct row_event *event, struct error *error)
{
    const struct mapped_table *table = event->table;
    struct change change;

    for (struct reader images = reader_of(event->images); reader_has_more(&images);) {
        int is_current = take_change(decoder, type, event, &images, &change, error);
        if (is_current < 0)
            return error_wrap(error, "cannot read a row of %s.%s", table->database, table->name);
        if (!is_current)
            continue;
        if (table->has_marks)
            mark_take_row(decoder->tables->output.log, &change);
        if (table->is_captured && log_append(decoder->tables->output.log, &change, error) != 0)
            return -1;
        if (!table->is_captured && change_sets_off_cascade(&change))
            return register_gap_below(decoder->tables, table->database, table->name, error);
    }
    return 0;
}

/* Meeting a table may change the register, and with it the table's description. */
static int meet(struct row_decoder *decoder, struct mapped_table *table, struct error *error)
{
    if (table->version != decoder->tables->version && describe(decoder, table, error) != 0)
        return -1;
    if (table->is_met || !table->is_captured || table->layout == NULL)
        return 0;
    log_suspend_trail(decoder->tables->output.log, true);

    int result = register_meet(decoder->tables, table->schemas[0], error);
    log_suspend_trail(decoder->tables->output.log, false);
    if (result != 0 ||
        (table->version != decoder->tables->version && describe(decoder, table, error) != 0))
        return -1;
    table->is_met = true;
    return 0;
}

static int unpack_images(struct row_decoder *decoder, struct row_event *event, struct error *error)
{
    if (!event->is_compressed)
        return 0;
    bytes_reset(&decoder->unpacked, USUAL_ROW);
    if (unpack_bytes(event->images, decoder->unpacked, error) != 0)
        return -1;
    event->images = slice_of(decoder->unpacked);
    return 0;
}

int rows_log(struct row_decoder *decoder, enum binlog_type type, struct slice body,
             struct error *error)
{
    struct row_event event;

    if (type == BINLOG_TABLE_MAP)
        return take_map(decoder, body, error) != NULL ? 0 : -1;
    if (take_apart(decoder, type, body, &event, error) != 0 ||
        (event.table != NULL && meet(decoder, event.table, error) != 0))
        return -1;
    if (event.table == NULL || !matters(&event))
        return 0;
    if (event.table->layout == NULL || !event.is_whole)
        return gap_table(decoder, event.table, error);
    if (unpack_images(decoder, &event, error) == 0 &&
        log_changes(decoder, type, &event, error) == 0)
        return 0;
    return error->code == EBADMSG && progress_is_tolerant(decoder->tables->progress)
               ? gap_table(decoder, event.table, error)
               : -1;
}
