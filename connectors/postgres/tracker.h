/* Keeps the channel's catalog in step with the stream, and turns what changes in it into `ddl` and
 * `gap` events. Everything here appends to the log's open transaction. */
#pragma once

#include "connectors/postgres/relation.h"

enum rows {
    ROWS_UNKNOWN,
    ROWS_NONE,
    ROWS_SOME
};

/* A table as it was seen at some moment. */
struct sighting {
    uint32_t oid;
    const char *shape; /* empty if the table is gone */
    enum rows rows;
    bool is_subject; /* of a statement, which gets its ddl event even if no column has changed */
    const char *sql; /* may be NULL or empty */
};

struct partition {
    uint32_t oid;
    uint32_t since; /* the transaction that has made it one; 0 if that is unknown */
};

struct tracker {
    struct link *sql;
    const struct source_setup *setup;
    struct source_output output;
    struct types *types;
    /* oid -> struct sighting, from a survey that the stream has yet to reach */
    GHashTable *pending;
    /* oid -> the xid of the latest truncation that the stream has shown since its last sighting */
    GHashTable *truncated;
    /* Counts the changes to captured tables' types, after which the stream sends no Relation. */
    unsigned types_version;
    uint32_t xid;      /* of the transaction being decoded */
    GArray *unsettled; /* the xids that have changed the catalog, and may not be visible yet */
    GArray *dropped;   /* the oids of tables that are gone, until the decoder has forgotten them */
    bool has_notes;    /* the event trigger tells of each statement */
    bool wants_scan;   /* the catalog may be out of step although the source's has not changed */
};

void tracker_init(struct tracker *tracker, struct link *sql, const struct source_setup *setup,
                  struct source_output output);
void tracker_clear(struct tracker *tracker);

const struct catalog_entry *tracker_entry(const struct tracker *tracker, uint32_t oid);

/* A commit is streamed once it is flushed, but other sessions see it later: much later, if it waits
 * for a standby. Returns 1 if the source's catalog shows all that the tracker has taken; 0;
 * or -1. */
int tracker_is_settled(struct tracker *tracker, struct error *error);
/* Waits for that, and for the transaction being decoded. If the wait runs out, the source is read
 * as it is, which at worst costs a gap. */
int tracker_await_settled(struct tracker *tracker, struct error *error);

/* Starts the catalog afresh from the rows of a shape query. With `after_gap`, says so for each
 * captured table. */
int tracker_start_over(struct tracker *tracker, const PGresult *shapes, bool after_gap,
                       struct error *error);

/* Takes in what the stream says. It outdates a pending sighting of that table. */
int tracker_take(struct tracker *tracker, const struct sighting *sighting, struct error *error);
void tracker_take_truncation(struct tracker *tracker, uint32_t oid);

/* The stream has a change that is dropped, because the table's name is not chosen at that time. */
void tracker_take_dropped_change(struct tracker *tracker, uint32_t oid);
/* The stream has a change from this partition of a captured table. Fills in `since`. */
int tracker_take_partition(struct tracker *tracker, uint32_t root, struct partition *leaf,
                           struct error *error);

/* Keeps a survey's sighting, if it is news, until tracker_take_pending. */
void tracker_defer(struct tracker *tracker, const struct sighting *sighting);
int tracker_take_pending(struct tracker *tracker, struct error *error);

/* The schema of the changes that follow the message. */
struct schema *tracker_take_relation(struct tracker *tracker, const struct relation *relation,
                                     struct error *error);

int tracker_put_gap(struct tracker *tracker, const struct schema *schema, struct error *error);
