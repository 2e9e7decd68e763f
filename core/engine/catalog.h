/* What a channel remembers of its source's tables, as of the end of its log. */
#pragma once

#include "core/base/error.h"
#include "core/log/writer.h"
#include "core/model/schema.h"
#include "core/model/selection.h"

struct catalog_entry {
    struct schema *schema; /* as the log's readers last saw it */
    char *memo;            /* the connector's own: what it compares to notice a change */
    bool is_captured;
};

struct catalog {
    GHashTable *entries; /* the connector's key for a table -> struct catalog_entry */
    /* the identities of all tables, and dropped columns, ever captured */
    GHashTable *once_captured;
    /* identity -> the uint64_t trx from which a table was first captured, if that was under way */
    GHashTable *arrivals;
    const struct log_writer *log; /* dates them; NULL until the source is open */
    bool is_changed;              /* since it was loaded or saved */
};

/* An empty catalog, if none has been saved in `directory`. */
struct catalog *catalog_load(const char *directory, struct error *error);
int catalog_save(struct catalog *catalog, const char *directory, struct error *error);
/* What its file holds. `content` must be empty; decoding gives NULL for damage. */
void catalog_encode(const struct catalog *catalog, GString *content);
struct catalog *catalog_decode(struct slice content);
void catalog_free(struct catalog *catalog);

typedef struct catalog catalog_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(catalog_t, catalog_free)

const struct catalog_entry *catalog_get(const struct catalog *catalog, const char *key);
void catalog_put(struct catalog *catalog, const char *key, const struct catalog_entry *entry);
void catalog_remove(struct catalog *catalog, const char *key);
void catalog_remove_all(struct catalog *catalog);

/* Ends the capture of the tables that are not chosen. */
void catalog_narrow(struct catalog *catalog, const struct selection *chosen);

/* The schemas of the captured tables, by name. The caller owns the array. */
GPtrArray *catalog_captured(const struct catalog *catalog);
