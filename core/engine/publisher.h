/* Publishing records to topics, in transactions. One begins with the first record or note after a
 * commit. After a failure the publisher is good only for `rollback`, `load` and `close`. */
#pragma once

#include "core/engine/connector.h"

struct publisher;

/* All is borrowed for as long as the publisher lasts. */
struct publisher_setup {
    const struct config *connection;
    const char *source_id;
    const char *compression;
    int partitions;              /* of a new topic; 0 for the server's default */
    int64_t transaction_timeout; /* in microseconds; less if the server allows only that */
    bool only_reads;             /* it fences nobody, and writes nothing */
};

/* A connector's own struct starts so. It is the publisher's, and lasts until the next `load`. */
struct topic {
    char *name;
    int partitions; /* 0 if it does not exist */
    bool is_compacted;
};

struct message_header {
    const char *name; /* a constant */
    struct slice value;
};

enum {
    MOST_HEADERS = 6
};

struct message {
    int partition;
    struct slice key;   /* NULL data: none */
    struct slice value; /* NULL data: a tombstone */
    struct message_header headers[MOST_HEADERS];
    size_t header_count;
};

/* Of the key and of all values. */
static inline size_t message_size(const struct message *message)
{
    size_t size = message->key.length + message->value.length;

    for (size_t i = 0; i < message->header_count; i++)
        size += message->headers[i].value.length;
    return size;
}

static inline char *message_move_part(struct slice *part, char *at)
{
    if (part->data == NULL)
        return at;

    char *end = bytes_write(at, *part);
    part->data = at;
    return end;
}

/* Copies those bytes to `at`, and has the message point there. Returns their end. */
static inline char *message_move_bytes(struct message *message, char *at)
{
    at = message_move_part(&message->key, message_move_part(&message->value, at));
    for (size_t i = 0; i < message->header_count; i++)
        at = message_move_part(&message->headers[i].value, at);
    return at;
}

struct topic_scan {
    /* Those that `take` is shown, in this order. One that a record lacks has NULL data. */
    const char *headers[MOST_HEADERS];
    /* Whether it waits for the transactions that are open at the start, or ends before them. */
    bool is_complete;
    /* Returns 0 to go on, 1 to stop, or -1. It may publish. */
    int (*take)(void *data, const struct message *message, struct error *error);
    void *data;
};

struct publisher_ops {
    /* A legal name for a topic, which is the text itself if that is one. The caller frees it. */
    char *(*name_topic)(const char *text);
    /* Two topics cannot both exist if this gives the same for their names. The caller frees it. */
    char *(*fold_name)(const char *name);
    /* The partition that the engine's own clients choose for a key. */
    int (*partition_of)(const struct topic *topic, struct slice key);

    /* Does not connect yet. */
    struct publisher *(*open)(struct task *task, const struct publisher_setup *setup);
    void (*close)(struct publisher *publisher);

    /* Connects anew, and fences whoever else publishes under this source_id. Then fills `notes`,
     * from text to text, with the committed ones. They never expire. */
    int (*load)(struct publisher *publisher, GHashTable *notes, struct error *error);
    /* A NULL value deletes the note. */
    int (*note)(struct publisher *publisher, const char *key, const char *value,
                struct error *error);

    struct topic *(*find_topic)(struct publisher *publisher, const char *name, struct error *error);
    int (*create_topic)(struct publisher *publisher, struct topic *topic, struct error *error);
    /* Reads the committed records that it has now, each partition's in order. */
    int (*scan)(struct publisher *publisher, const struct topic *topic,
                const struct topic_scan *scan, struct error *error);

    /* Fails with ERROR_CONFLICT if keys, values and headers of that size are too much for it. */
    int (*check_size)(const struct topic *topic, size_t size, struct error *error);
    /* Takes a copy, and waits while too many are under way. ERROR_RETRY asks for a `load`. */
    int (*send)(struct publisher *publisher, struct topic *topic, const struct message *message,
                struct error *error);

    /* How much of the server's time limit the open transaction has used: 1 is all, 0 if none is. */
    double (*time_used)(const struct publisher *publisher);
    /* Returns once it is durable, and consumers see the one before it. */
    int (*commit)(struct publisher *publisher, struct error *error);
    /* Only spares readers a wait: `load` does the rest. */
    void (*rollback)(struct publisher *publisher);
};
