/* Decodes pgoutput's protocol, version 1, into the log. It knows nothing of how messages arrive. */
#pragma once

#include "connectors/postgres/resume.h"
#include "connectors/postgres/tracker.h"
#include "connectors/postgres/trigger.h"
#include "connectors/postgres/witness.h"

/* PostgreSQL counts microseconds from 2000. */
#define POSTGRES_EPOCH_US INT64_C(946684800000000)

struct decoder {
    struct tracker *tracker;
    struct witnesses witnesses;
    struct resume resume;
    char trigger_key[TRIGGER_KEY_SIZE];

    /* A slot can fall back behind the log. What it then sends again is dropped, but must agree
     * with the log, or the server has been restored from an older copy. */
    bool is_verified;
    bool owes_last_commit;

    bool is_in_transaction;
    bool is_resent;
    bool has_changes;
    uint64_t commit;
    int64_t commit_time;

    GHashTable *relations; /* oid -> struct wire_relation */
    /* partitions that log only their key -> the root that logs whole rows */
    GHashTable *keyed_leaves;
    struct wire_relation *latest;    /* used by a change */
    struct wire_relation *announced; /* by the latest Relation message, if no change has followed */
    GString *before;
    GString *after;
    GArray *old_values;
};

/* `slot_position` is where the server will start sending. */
void decoder_init(struct decoder *decoder, struct tracker *tracker, const struct resume *resume,
                  uint64_t slot_position);
void decoder_clear(struct decoder *decoder);

int decoder_take(struct decoder *decoder, struct slice message, struct error *error);

/* The server has sent every transaction that committed before `position`. */
int decoder_advance(struct decoder *decoder, uint64_t position, struct error *error);
