/* Turns events into the records of a format, for a group's files and for Kafka. An encoder is used
 * by one thread at a time. */
#pragma once

#include "core/base/config.h"
#include "core/model/event.h"

#define FORMAT_KEYS                                                                                \
    {"format", CONFIG_CHOICE, .fallback = "json", .choices = "json debezium canal"},               \
        {"schema_envelope", CONFIG_CHOICE, .fallback = "no", .choices = "no yes"},                 \
        {"types", CONFIG_CHOICE, .choices = "text native"},                                        \
    {                                                                                              \
        "announce", CONFIG_LIST, .choices = "ddl reset"                                            \
    }

enum {
    MOST_RECORDS = 3 /* of one event: a delete, its tombstone, and an insert */
};

struct record {
    struct slice key;   /* NULL data: none */
    struct slice value; /* NULL data: a tombstone */
    /* The row whose key says where the record belongs; NULL data if it is about a whole table. */
    struct slice row;
    const char *header_name; /* of the format's own header, or NULL */
    struct slice header;
};

struct encoder;

/* Refuses FORMAT_KEYS that the config's format has no use for. */
int format_check_config(const struct config *config, struct error *error);

/* A bit for each op whose events give records. */
unsigned format_ops(const struct config *config);

/* From a config with FORMAT_KEYS. Records tell their origin by the channel's name and by its
 * source's connection, which may be NULL. */
struct encoder *encoder_new(const struct config *config, const char *channel,
                            const struct config *source);
struct encoder *encoder_new_json(void);
void encoder_free(struct encoder *encoder);

typedef struct encoder encoder_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(encoder_t, encoder_free)

/* Returns how many records the event gives, perhaps none; they last until the next call. Fails,
 * and names the row, if the format cannot hold a value. A copied row is an OP_SNAPSHOT. */
int encoder_make_records(struct encoder *encoder, const struct event *event,
                         struct record records[MOST_RECORDS], struct error *error);

/* Appends a line for each of those records but the tombstones, or nothing if it fails. Only an
 * event's last line has its offset, so that no commit passes a line that is still to come. */
int encoder_put_lines(struct encoder *encoder, const struct event *event, GString *out,
                      struct error *error);

/* Whether its lines have `last`. */
bool encoder_shows_last(const struct encoder *encoder);
