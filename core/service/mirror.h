/* Keeps the rows of the sources that follow a feed. A source with a query runs that again when its
 * table has changed; the others take each change from the log. For the instance's own task. */
#pragma once

#include "core/engine/query.h"
#include "core/log/cursor.h"
#include "core/service/feed.h"
#include "core/service/rowset.h"

/* What is known of one followed source. */
struct reflection {
    struct schema *schema; /* of the rows that it has */
    GString *key;          /* the columns that tell them apart, as for rowset_index */
    bool is_stale;         /* its query must run again */
};

struct mirror {
    struct feed *feed;
    const struct job *job;
    struct task *task;
    struct rowset **rows;           /* by the stages' places */
    struct reflection *reflections; /* by the feed's followed */
    struct cursor *cursor;
    char point[POSITION_SIZE]; /* the rows hold what precedes this; empty once it is passed */
    GArray *values;            /* struct datum: room for a row */
};

void mirror_init(struct mirror *mirror, struct feed *feed, const struct job *job, struct task *task,
                 struct rowset **rows);
void mirror_clear(struct mirror *mirror);

/* Reads the tables from the source. The first call gives their stages their fields. */
int mirror_load(struct mirror *mirror, struct error *error);

/* Takes in all that the log holds now, which is whole transactions, as of `version`. */
int mirror_catch_up(struct mirror *mirror, uint64_t version, struct error *error);

/* mirror_rows.c: both are for a source without a query. */

int mirror_add_row(struct mirror *mirror, size_t place, struct slice row, struct error *error);
/* Returns 1, or 0 if the rows cannot be told from the change and must be read again; or -1. */
int mirror_apply(struct mirror *mirror, size_t place, const struct change *change, uint64_t version,
                 struct error *error);
