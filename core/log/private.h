/* What the log, its writer and its cursors share. */
#pragma once

#include "core/log/log.h"
#include "core/log/segment.h"

#include <stdatomic.h>

struct log {
    char *directory;
    uint64_t id; /* that its files carry */
    atomic_uint_fast64_t known_id;
    int durable_fd;

    GMutex lock;         /* guards the rest, and the segments */
    GPtrArray *segments; /* oldest first, numbered without gaps, never empty */
    struct checkpoint checkpoint;
    GArray *trimmed_bytes;  /* a tally of the segments deleted since opening */
    GArray *finished_bytes; /* a tally of those and of all others but the last */
    uint64_t finished_disk_bytes;
    GArray *watchers;
    GHashTable *news; /* a set of schemas */
    uint64_t news_offset;
};

static inline GHashTable *schema_set_new(void)
{
    return g_hash_table_new_full(NULL, NULL, schema_unref, NULL);
}

static inline void schema_set_add(GHashTable *set, const struct schema *schema)
{
    if (!g_hash_table_contains(set, schema))
        g_hash_table_add(set, schema_ref(schema));
}

static inline struct segment *log_segment(const struct log *log, guint index)
{
    return log->segments->pdata[index];
}

static inline struct segment *log_last_segment(const struct log *log)
{
    return log_segment(log, log->segments->len - 1);
}

/* Shows readers that the last segment now reaches to where the indexer stands. Moves the
 * schemas of the new events out of `news`. */
void log_publish(struct log *log, const struct indexer *indexer, uint64_t index_size,
                 GHashTable *news);

void log_add_segment(struct log *log, struct segment *segment);
