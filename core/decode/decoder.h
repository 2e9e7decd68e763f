/* Turns records in cdcfs's JSON, Debezium's or Canal's into transactions of a channel's log. */
#pragma once

#include "core/engine/source.h"
#include "core/publish/stamp.h"

struct input {
    const char *topic;
    int partition;
    int64_t offset;
    int64_t time;       /* in microseconds since 1970 */
    struct slice key;   /* possibly empty */
    struct slice value; /* empty in a tombstone */

    const struct stamp *stamp; /* NULL unless cdcfs has published it */
    bool is_in_order;          /* the records of its topic come as they were produced */
    struct slice tag;          /* with data if its table has rows of other sources too */
    bool follows_loss;         /* records of its stream are missing before it */
    struct slice tag_column;   /* of an event about a whole table that has a tag */
    bool replaces;             /* it begins a copy that is meant to erase others' rows too */
    struct slice cascade;      /* the header that names the tables which it changes besides */
    const char *unread_parent; /* NULL, or a topic that tells of cascades into its table */
    struct slice parents;      /* the header that names all of those */
    GHashTable *unread_topics; /* NULL, or the set of all that the channel does not read */
    bool changes_key;          /* it is marked as one half of a change of key */
};

/* Where Debezium has read a change. It grows along the source's log, and is all zero if unknown. */
struct origin {
    uint64_t place;
    uint64_t step; /* within the place. Several changes may share one */
    bool is_snapshot;
};

/* The offsets in its publisher's log between which a stream has been read without a loss. */
struct span {
    uint64_t run; /* 0 if there are none */
    uint64_t first;
    uint64_t last;
};

/* What a lane must remember across restarts. */
struct lane_memory {
    uint32_t deleted_key;  /* a hash, if the latest record was a delete */
    struct origin keyless; /* of the latest change to a table without a key */
    struct span logged;
};

/* Records that follow each other, and the transaction that they have begun. */
struct lane;

/* `directory` and `memory` are borrowed. */
struct lane *lane_new(const char *directory, struct lane_memory *memory);
void lane_free(struct lane *lane);
/* How many of its latest records have yet to enter the log. */
uint64_t lane_held(const struct lane *lane);

struct decoder;

/* Both are borrowed. */
struct decoder *decoder_new(const struct source_setup *setup, struct source_output output);
void decoder_free(struct decoder *decoder);

/* Fails with ESOURCEGAP on a record that it cannot read, of which no row is then kept. After any
 * other failure, the log's writer is only good for closing. */
int decoder_read(struct decoder *decoder, struct lane *lane, const struct input *record,
                 struct error *error);
/* Takes gaps in the tables of its topic for such a record. */
int decoder_skip(struct decoder *decoder, struct lane *lane, const struct input *record,
                 struct error *error);
/* Logs such gaps for records that are lost, from this one on. */
int decoder_note_loss(struct decoder *decoder, const struct input *record, struct error *error);
/* Owes gaps to the tables that compaction may have wronged, by removing records before this one. */
void decoder_note_hole(struct decoder *decoder, const struct input *record);
/* Before each checkpoint: logs the gaps that stand for many records, and must follow them. */
int decoder_log_owed(struct decoder *decoder, struct error *error);

/* That of its latest record, or NULL. */
const char *decoder_position(const struct decoder *decoder);

/* Fills in what its tables tell. */
void decoder_describe_history(const struct decoder *decoder, struct history *history);

/* What it knows of the tables. It must be restored as it was at the log's end. */
bool decoder_has_learnt(const struct decoder *decoder);
void decoder_save(struct decoder *decoder, GString *out);

/* Of what is saved. */
enum layout {
    LAYOUT_FIRST,
    LAYOUT_SECOND, /* with more of each lane's memory and of each table's writers */
    LAYOUT_LATEST, /* with what is known of holes */
};

/* Sets `overrun` on damage. It puts those tables in the catalog. */
void decoder_restore(struct decoder *decoder, struct reader *in, enum layout layout);
