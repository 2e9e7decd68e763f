#include "core/publish/sweep.h"

#include "core/publish/notes.h"
#include "core/publish/outbox.h"

/* Beyond this the keys so far get their tombstones, and one that comes again gets another. */
enum {
    MOST_REMEMBERED_BYTES = 32 << 20,
    ENTRY_OVERHEAD = 100
};

struct sweep {
    struct publication *publication;
    struct route *route;
    uint64_t trx;
    bool erases_others; /* what other writers have put there */
    GHashTable *live; /* GBytes of a partition as a varint and a key -> whether it may be erased */
    size_t bytes;
};

static gboolean is_anothers(void *entry G_GNUC_UNUSED, void *may_erase, void *data G_GNUC_UNUSED)
{
    return may_erase == NULL;
}

static int refuse(const struct route *route, struct error *error)
{
    error_set(error, EBUSY, "emptying %s would erase another writer's rows in the topic %s",
              route->shown->label, route->outlet->name);
    error_hint(error, "give each applier a `tag`; or if the other is gone for good, set "
                      "`copy = replace` and restart");
    return error_as_conflict(error);
}

static int bury(struct sweep *sweep, struct error *error)
{
    GHashTableIter each;
    GBytes *entry;

    if (g_hash_table_foreach_remove(sweep->live, is_anothers, NULL) > 0)
        return refuse(sweep->route, error);
    g_hash_table_iter_init(&each, sweep->live);
    while (g_hash_table_iter_next(&each, (void **)&entry, NULL)) {
        struct reader parts = reader_of(slice_of_bytes(entry));
        int partition = (int)reader_varint(&parts);
        if (outbox_add_tombstone(sweep->publication, sweep->route, partition, reader_rest(&parts),
                                 sweep->trx, error) != 0 ||
            notes_commit_if_old(sweep->publication, error) != 0)
            return -1;
    }
    g_hash_table_remove_all(sweep->live);
    sweep->bytes = 0;
    return 0;
}

static bool may_erase(const struct sweep *sweep, struct slice stamp_text)
{
    struct stamp stamp;

    return sweep->erases_others ||
           (stamp_parse(stamp_text, &stamp) && stamp.stream == sweep->publication->stream);
}

static int take(void *data, const struct message *message, struct error *error)
{
    struct sweep *sweep = data;

    if (notes_commit_if_old(sweep->publication, error) != 0)
        return -1;
    if (message->key.data == NULL ||
        !projection_has_tag(sweep->route->table->projection, message->headers[0].value))
        return 0;

    GString *parts = g_string_sized_new(VARINT_MAX + message->key.length);
    bytes_put_varint(parts, (uint64_t)message->partition);
    bytes_put(parts, message->key.data, message->key.length);

    size_t size = parts->allocated_len + ENTRY_OVERHEAD;
    g_autoptr(GBytes) entry = g_string_free_to_bytes(parts);
    if (message->value.data == NULL)
        sweep->bytes -= g_hash_table_remove(sweep->live, entry) ? size : 0;
    else if (g_hash_table_insert(sweep->live, g_steal_pointer(&entry),
                                 GINT_TO_POINTER(may_erase(sweep, message->headers[1].value))))
        sweep->bytes += size;
    return sweep->bytes > MOST_REMEMBERED_BYTES ? bury(sweep, error) : 0;
}

int sweep_topic(struct publication *publication, struct route *route, uint64_t trx,
                struct error *error)
{
    g_autoptr(GHashTable) live =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    struct sweep sweep = {publication, route, trx,
                          route->table->projection->has_tag ||
                              config_is(publication->worker->job->config, "copy", "replace"),
                          .live = live};
    struct topic_scan scan = {
        {TAG_HEADER, STAMP_HEADER}, .is_complete = true, .take = take, .data = &sweep};

    if (publication->ops->scan(publication->publisher, route->outlet->topic, &scan, error) != 0)
        return -1;
    return bury(&sweep, error);
}
