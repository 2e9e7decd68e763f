#include "core/decode/lane.h"

enum {
    USUAL_CHANGE = 16 << 10,
    TRAIL_TAG = UINT8_MAX /* that of a change is its op */
};

struct lane *lane_new(const char *directory, struct lane_memory *memory)
{
    struct lane *lane = g_new(struct lane, 1);

    *lane =
        (struct lane){memory, spool_new(directory), g_ptr_array_new_with_free_func(schema_unref),
                      g_string_new(NULL), .leaving_row = g_string_new(NULL)};
    return lane;
}

void lane_free(struct lane *lane)
{
    lane_forget_delete(lane);
    spool_free(lane->changes);
    g_clear_pointer(&lane->keyless_rows, g_hash_table_unref);
    g_ptr_array_unref(lane->schemas);
    g_string_free(lane->scratch, TRUE);
    g_string_free(lane->leaving_row, TRUE);
    g_free(lane);
}

uint64_t lane_held(const struct lane *lane)
{
    return lane->held;
}

static void put_part(GString *out, struct slice part)
{
    bytes_put_varint(out, part.data != NULL ? part.length + 1 : 0);
    if (part.data != NULL)
        bytes_put_slice(out, part);
}

static struct slice take_part(struct reader *in)
{
    uint64_t size = reader_varint(in);

    return size > 0 ? reader_take(in, size - 1) : (struct slice){0};
}

int lane_add(struct lane *lane, const struct change *change, struct error *error)
{
    guint slot = lane->schemas->len;

    if (lane->trail.length > 0 && spool_add(lane->changes, TRAIL_TAG, lane->trail, error) != 0)
        return -1;
    if (!g_ptr_array_find(lane->schemas, change->schema, &slot))
        g_ptr_array_add(lane->schemas, schema_ref(change->schema));
    bytes_put_varint(lane->scratch, slot);
    bytes_put_byte(lane->scratch, change->before_is_whole);
    put_part(lane->scratch, change->before);
    put_part(lane->scratch, change->after);
    put_part(lane->scratch, change->sql);

    int result = spool_add(lane->changes, (uint8_t)change->op, slice_of(lane->scratch), error);
    bytes_reset(&lane->scratch, USUAL_CHANGE);
    return result;
}

void lane_hold_delete(struct lane *lane, const struct change *change)
{
    bytes_put(lane->leaving_row, change->before.data, change->before.length);
    lane->leaving = *change;
    lane->leaving.schema = schema_ref(change->schema);
    lane->leaving.before = slice_of(lane->leaving_row);
}

void lane_forget_delete(struct lane *lane)
{
    schema_unref((struct schema *)lane->leaving.schema);
    lane->leaving.schema = NULL;
    bytes_reset(&lane->leaving_row, USUAL_CHANGE);
}

int lane_release_delete(struct lane *lane, struct error *error)
{
    if (lane->leaving.schema == NULL)
        return 0;

    int result = lane_add(lane, &lane->leaving, error);
    lane_forget_delete(lane);
    return result;
}

int lane_commit(struct lane *lane, struct log_writer *log, struct error *error)
{
    struct slice bytes;
    uint8_t op;
    int found;

    if (lane_release_delete(lane, error) != 0)
        return -1;
    log_begin(log, lane->time, lane->position);
    while ((found = spool_next(lane->changes, &op, &bytes, error)) > 0) {
        if (op == TRAIL_TAG) {
            if (!slice_equal(bytes, slice_of(lane->scratch)))
                log_set_trail(log, bytes);
            bytes_put(g_string_truncate(lane->scratch, 0), bytes.data, bytes.length);
            continue;
        }

        struct reader in = reader_of(bytes);
        struct change change = {op, .schema = lane->schemas->pdata[reader_varint(&in)]};
        change.before_is_whole = reader_byte(&in);
        change.before = take_part(&in);
        change.after = take_part(&in);
        change.sql = take_part(&in);
        if (log_append(log, &change, error) != 0)
            return -1;
    }
    log_commit(log);
    g_string_truncate(lane->scratch, 0);
    spool_cut(lane->changes, 0);
    g_ptr_array_set_size(lane->schemas, 0);
    if (lane->held > 0)
        lane->memory->logged = lane->span;
    lane->held = 0;
    return found;
}
