/* Producers send changes again, and a table without a key would take them twice. */
#include "core/decode/private.h"

#include <xxhash.h>

enum {
    MOST_AT_ONE_ORIGIN = 1 << 16
};

static int log_doubt(struct decoder *decoder, const struct known_table *table, struct error *error)
{
    return decoder_log_gap(decoder, (struct gap){table->schema, GAP_REPEATS}, error);
}

static int doubt_topic(struct decoder *decoder, struct error *error)
{
    g_autoptr(GPtrArray) tables = known_tables_of_topic(decoder, decoder->record->topic);

    for (guint i = 0; i < tables->len; i++) {
        const struct known_table *table = tables->pdata[i];
        if (known_table_is_shown(table) && !table->schema->has_key &&
            log_doubt(decoder, table, error) != 0)
            return -1;
    }
    return 0;
}

/* Outside the span, a publisher that has gone back brings both changes that have come and others.
 */
int repeats_take_offset(struct decoder *decoder, const struct json_node *offset,
                        struct error *error)
{
    const struct stamp *stamp = decoder->record->stamp;
    struct span *span = &decoder->span;
    int64_t number;

    if (stamp == NULL || !node_to_integer(offset, &number))
        return 0;

    uint64_t own = (uint64_t)number;
    bool goes_back = own <= span->last;
    bool goes_on = stamp->run == span->run && own >= span->first;
    decoder->is_repeat = goes_back && goes_on;
    if (decoder->is_repeat)
        return 0;
    *span = (struct span){stamp->run, goes_on ? span->first : own, own};
    return goes_back && !(decoder->accepted & RISK_REPEATS) ? doubt_topic(decoder, error) : 0;
}

static int compare_origins(struct origin a, struct origin b)
{
    if (a.place != b.place)
        return a.place < b.place ? -1 : 1;
    return (a.step > b.step) - (a.step < b.step);
}

/* All rows of a snapshot have one origin. */
static bool snapshot_starts_again(struct decoder *decoder, struct known_table *table,
                                  struct origin origin, const struct json_node *mark)
{
    struct origin latest = decoder->lane->memory->keyless;
    bool goes_on = (table->flags & TABLE_IN_SNAPSHOT) && !node_is(mark, "first") &&
                   !node_is(mark, "first_in_data_collection") &&
                   (!latest.is_snapshot || compare_origins(origin, latest) == 0);

    known_table_flag(decoder, table, TABLE_IN_SNAPSHOT,
                     !node_is(mark, "last") && !node_is(mark, "last_in_data_collection"));
    return !goes_on;
}

/* Oracle's like rows differ in their `row_id`. */
static uint64_t hash_change(const struct decoder *decoder, const struct known_table *table,
                            const struct json_node *source)
{
    struct slice parts[] = {slice_of(decoder->rows[OLD_ROW]), slice_of(decoder->rows[NEW_ROW]),
                            node_get(source, "row_id")->text};
    uint64_t hash = table->schema->table_id;

    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        hash = XXH3_64bits_withSeed(parts[i].data, parts[i].length, hash);
    return hash;
}

/* The rows of one COPY share an origin, so there only a change that is like an earlier one may be a
 * repeat. A place also goes back after a failover, so none is certain. */
static bool may_have_come(struct lane *lane, struct origin origin, uint64_t hash)
{
    struct origin latest = lane->memory->keyless;
    int order = latest.is_snapshot ? 1 : compare_origins(origin, latest);
    GHashTable *rows = lane->keyless_rows;
    bool is_suspect =
        order < 0 ||
        (order == 0 && (rows == NULL || g_hash_table_size(rows) >= MOST_AT_ONE_ORIGIN ||
                        g_hash_table_contains(rows, GSIZE_TO_POINTER(hash))));

    if (rows == NULL)
        lane->keyless_rows = g_hash_table_new(NULL, NULL);
    else if (order != 0 || is_suspect)
        g_hash_table_remove_all(rows);
    g_hash_table_add(lane->keyless_rows, GSIZE_TO_POINTER(hash));
    return is_suspect;
}

static int refuse(const struct known_table *table, const char *why, struct error *error)
{
    error_format(error, ESOURCEGAP, "%s has no key, and %s", table->schema->label, why);
    return error_hint(error, "exclude the table, or set `accept = repeats` to take each record as "
                             "new and in its place; then restart the channel");
}

int repeats_check_keyless(struct decoder *decoder, struct known_table *table, struct origin origin,
                          const struct json_node *source, bool was_known, struct error *error)
{
    bool may_repeat;

    if (table->schema->has_key || decoder->record->stamp != NULL ||
        (decoder->accepted & RISK_REPEATS))
        return 0;
    if (!origin.is_snapshot && compare_origins(origin, (struct origin){0}) == 0)
        return refuse(table, "its records have no position by which to tell a repeat", error);
    if (table->flags & (TABLE_MAY_SCATTER | TABLE_SCATTERED))
        return refuse(table, "a repeat cannot be told across several partitions", error);
    if (origin.is_snapshot) {
        may_repeat = snapshot_starts_again(decoder, table, origin, node_get(source, "snapshot")) &&
                     was_known && !(table->flags & TABLE_EMPTIED);
    } else {
        known_table_flag(decoder, table, TABLE_IN_SNAPSHOT, false);
        may_repeat = may_have_come(decoder->lane, origin, hash_change(decoder, table, source));
    }
    decoder->lane->memory->keyless = origin;
    return may_repeat ? log_doubt(decoder, table, error) : 0;
}
