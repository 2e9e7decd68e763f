/* The changes of a transaction, until its end has come. */
#pragma once

#include "core/base/spool.h"
#include "core/decode/decoder.h"

struct lane {
    struct lane_memory *memory;
    struct spool *changes;
    GPtrArray *schemas; /* that those refer to */
    GString *scratch;
    uint64_t held;
    struct slice trail; /* of the record in hand */

    /* Of the transaction. */
    int64_t time;
    char position[POSITION_SIZE];
    struct span span; /* with the records that it holds */

    GHashTable *keyless_rows; /* hashes of the changes at the memory's origin, or NULL if unknown */

    /* Of the latest event line. */
    int64_t trx;
    int64_t line_time;
    char time_text[40];

    /* A delete that the next record may turn into a change of key; without a schema if none. */
    struct change leaving;
    GString *leaving_row;
};

int lane_add(struct lane *lane, const struct change *change, struct error *error);

void lane_hold_delete(struct lane *lane, const struct change *change);
void lane_forget_delete(struct lane *lane);
/* Adds that delete as it is, if there is one. */
int lane_release_delete(struct lane *lane, struct error *error);

/* Logs all that it holds as one transaction. */
int lane_commit(struct lane *lane, struct log_writer *log, struct error *error);
