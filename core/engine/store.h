/* An engine as a channel's store: named sequences of records that several hosts share, with the
 * engine's own fencing and election. */
#pragma once

#include "core/base/bytes.h"
#include "core/engine/connector.h"

#define STORE_TOPIC_PREFIX "cdcfs-store."

enum {
    STORE_LARGEST_VALUE = 256 << 10
};

struct store_place {
    struct config *connection;
    char *topic;
};

struct store_record {
    uint64_t position; /* grows, with gaps */
    struct slice key;
    struct slice value; /* its data is NULL where the key is deleted */
};

/* A connector's own struct starts with this one. */
struct store_reader {
    uint64_t next;        /* it has given every record before this position */
    uint64_t initial_end; /* of what was committed when it was opened */
};

struct store_writer;

/* What is elected: one of those who stand under the same name. */
struct candidacy {
    char *name;
    char *rank;     /* the lowest wins, also from a holder, who may learn that a moment late */
    int timeout_ms; /* a silent holder is replaced after this */
};

enum turn_state {
    TURN_UNDECIDED,
    TURN_WAITING,
    TURN_HELD
};

struct store_ops {
    /* Unless it exists. A keyed topic keeps at least each key's latest record, another one all
     * until they are trimmed. */
    int (*create)(struct task *task, const struct store_place *place, bool is_keyed,
                  struct error *error);
    int (*remove)(struct task *task, const struct store_place *place, struct error *error);

    /* Starts at `from`, or at the first record if the topic does not have that position; `next`
     * says which. Fails with ENOENT if there is no such topic. */
    struct store_reader *(*open_reader)(struct task *task, const struct store_place *place,
                                        uint64_t from, struct error *error);
    /* Returns 1 and a committed record, which lasts until the next call; 0 after a wake or the
     * time; or -1. */
    int (*read)(struct store_reader *reader, int milliseconds, struct store_record *record,
                struct error *error);
    void (*close_reader)(struct store_reader *reader);

    /* A sole writer's commits are atomic. Opening it makes all earlier sole writers fail, with
     * ESTALE. After any failure a writer is only good for closing. */
    struct store_writer *(*open_writer)(struct task *task, const struct store_place *place,
                                        bool is_sole, struct error *error);
    int (*put)(struct store_writer *writer, struct slice key, struct slice value,
               struct error *error);
    /* Gives the positions of the first and the last record that it has made durable. */
    int (*commit)(struct store_writer *writer, uint64_t *first, uint64_t *last,
                  struct error *error);
    /* Deletes the records before `position`. */
    int (*trim)(struct store_writer *writer, uint64_t position, struct error *error);
    void (*close_writer)(struct store_writer *writer);

    /* Stands for election until it fails or is cancelled, or returns 0 once it has lost the turn or
     * its place in the line. Calls `tell` at each change, and many times within the timeout; a
     * failure of that ends it. */
    int (*stand)(struct task *task, const struct store_place *place,
                 const struct candidacy *candidacy,
                 int (*tell)(void *data, enum turn_state state, struct error *error), void *data,
                 struct error *error);
};

static inline const struct store_ops *store_ops_at(const struct store_place *place)
{
    return connector_of(place->connection)->store;
}

static inline void store_place_clear(struct store_place *place)
{
    g_clear_pointer(&place->connection, config_unref);
    g_clear_pointer(&place->topic, g_free);
}
