/* What the parts of the source share. */
#pragma once

#include "connectors/kafka/client.h"
#include "connectors/kafka/source.h"
#include "core/decode/decoder.h"

#define NO_OFFSET INT64_C(-1)

/* A record, and a hash by which it is known again. */
struct witness {
    int64_t offset; /* or NO_OFFSET */
    uint32_t check;
};

struct partition {
    struct feed *feed;
    int number;
    int64_t position;   /* all before it has been read */
    int64_t plain_from; /* records without a stamp before it were logged by an earlier run */
    struct witness latest;
    struct witness audited; /* a record that the next audit is to find again, if any */
    int64_t read_at;        /* when the latest record came */
    bool is_assigned;
    bool is_paused;
    int64_t end;          /* at the latest survey, with open transactions */
    int64_t goal;         /* the end at the feed's `goal_at` */
    bool has_reached_end; /* in this run */
    int64_t fence;        /* the end at the latest fence, until that is reached; else 0 */

    /* For records without a stamp. */
    struct lane *lane;
    struct lane_memory memory;
    struct witness held; /* the first that the lane holds */
};

/* A stream's records in one partition. */
struct strand {
    GQueue waiting;      /* struct waiting */
    struct witness held; /* the first that the lane holds, if `held_round` is the flow's */
    uint64_t held_round;
};

/* One publisher's records in one topic, which enter the log by their numbers. */
struct flow {
    uint64_t stream;
    uint64_t next;
    uint64_t next_to_log;
    uint64_t next_at_tick;
    uint64_t round; /* counts its transactions, from 1 */
    uint64_t waiting;
    GArray *strands; /* by partition */
    struct lane *lane;
    struct lane_memory memory;
};

/* A topic that is being read, or once was. */
struct feed {
    char *topic;
    bool is_chosen;
    bool is_forgotten; /* in this survey, for a skipped gap */
    bool has_moved;    /* since the base was saved */
    GPtrArray *parts;
    GPtrArray *flows;

    /* In microseconds since 1970; see source_holes.c. */
    int64_t whole_at; /* all that it had then has been read */
    int64_t goal_at;
    int64_t policy_at; /* when the next two were asked for */
    bool is_compacted;
    int64_t keeps_deletes_for;
};

struct kafka_source {
    struct source base;
    const struct source_setup *setup;
    struct source_output output;
    struct kafka_client *consumer;
    struct kafka_client *prober; /* it sees open transactions too */
    struct decoder *decoder;
    GHashTable *feeds; /* topic -> struct feed */

    GHashTable *unread_topics; /* the set of those that the globs do not choose */
    GStrv globs;
    GStrv former_globs; /* as of the checkpoint from which it has resumed, until the first survey */
    char position[POSITION_SIZE]; /* of that checkpoint */
    char *read_parents;           /* the latest such header whose topics the globs choose */
    bool lacks_start;
    struct history tables; /* what the decoder told of them for the base */
    bool needs_base;
    uint64_t generation; /* of the base */

    uint64_t arrivals; /* records with a stamp so far */
    uint64_t surveyed_arrivals;
    size_t waiting_bytes;
    unsigned paused;
    unsigned unfenced;        /* partitions */
    uint64_t fenced_arrivals; /* when the last of those reached its fence */
    int64_t ticked_at;

    bool skips; /* the next gap */
    bool has_skipped;
    struct error failure; /* shows once what precedes it is durable */
};

#define FOR_EACH_FEED(each, source)                                                                \
    for (GHashTableIter each##_iterator,                                                           \
         *each##_go =                                                                              \
             (g_hash_table_iter_init(&each##_iterator, (source)->feeds), &each##_iterator);        \
         g_hash_table_iter_next(each##_go, NULL, (void **)&(each));)

static inline struct partition *feed_part(const struct feed *feed, guint number)
{
    return feed->parts->pdata[number];
}

static inline struct strand *flow_strand(const struct flow *flow, guint number)
{
    return &g_array_index(flow->strands, struct strand, number);
}

/* source_feed.c */
struct feed *feed_add(struct kafka_source *source, const char *topic);
void feed_free(void *data);
struct partition *feed_add_part(struct kafka_source *source, struct feed *feed);
struct flow *feed_flow(struct kafka_source *source, struct feed *feed, uint64_t stream);
struct witness witness_of(const rd_kafka_message_t *message);
rd_kafka_topic_partition_list_t *part_as_list(const struct partition *part);
int source_assign(struct kafka_client *client, const rd_kafka_topic_partition_list_t *list,
                  struct error *error);

/* source_merge.c */

struct waiting {
    rd_kafka_message_t *message;
    struct stamp stamp;
    uint64_t arrival;
};

void waiting_free(void *data);
/* Takes over a record of that partition. */
int merge_take(struct kafka_source *source, struct partition *part, rd_kafka_message_t *message,
               struct error *error);
/* Logs those that need no longer wait. */
int merge_release(struct kafka_source *source, struct feed *feed, struct error *error);
/* Whether records wait, and none of their flow has been logged since the last call. */
bool merge_is_stalled(struct kafka_source *source);
/* Whether any of that many first arrivals still waits. */
bool merge_holds_back(const struct kafka_source *source, uint64_t arrivals);

/* source_survey.c */

/* The topics that the globs choose now, each with its number of partitions; or NULL. The others
 * are added to `unread`, unless that is NULL. */
GHashTable *topics_list(struct kafka_client *client, const struct source_setup *setup,
                        GHashTable *unread, struct error *error);
bool topic_is_chosen(char *const *globs, const struct config *connection, const char *topic);
/* Takes up new topics and partitions, and finds each one's `end`. Fails with ESOURCEGAP if
 * records are lost. */
int topics_survey(struct kafka_source *source, struct error *error);

/* source_audit.c */

/* Sets `replaced` to a topic that no longer has a record as it was read, or to NULL. */
int audit_run(struct kafka_source *source, struct feed **replaced, struct error *error);

/* source_holes.c */

/* For records that are missing before this offset. `has_rows` says that earlier ones have been
 * read. Fails with ESOURCEGAP if compaction may have removed some that no others stand in for. */
int holes_take(struct kafka_source *source, const struct partition *part, int64_t offset,
               bool has_rows, struct error *error);
/* The same for the offsets between the partition's position and this one. */
int holes_look_before(struct kafka_source *source, const struct partition *part, int64_t offset,
                      struct error *error);
/* After a survey. */
void holes_note_progress(struct kafka_source *source);

/* source_checkpoint.c */
int checkpoint_restore(struct kafka_source *source, const struct checkpoint *from,
                       struct error *error);
void checkpoint_make(struct kafka_source *source, struct checkpoint *checkpoint);

/* source_precheck.c */
int precheck_topic_key(const struct source_setup *setup, struct error *error);
void precheck_topics(struct task *task, const struct source_setup *setup, bool mend,
                     struct precheck *precheck);
