/* Compares an applier's tables on the source and on the target. A first look weighs only hashes.
 * Rows count as differing if a later look, which also fetches some of them, finds them so again. */
#pragma once

#include "core/apply/job.h"
#include "core/verify/sample.h"

#define VERIFY_STORED_FILE "verify"

/* What earlier looks at the table at hand have found. */
struct suspicion {
    unsigned looks;
    struct spool *notes; /* a struct weight for each key that has differed in all of them */
    struct sample *sample;
};

struct verification {
    /* The caller's. It may replace the jobs between runs. */
    struct apply_job *job;
    struct apply_job *running; /* the applier's own, if that can be held at a point; or NULL */
    GPtrArray *tables;         /* schemas */
    bool is_two_way;           /* the target has writes of its own, which flow to the source */

    char *directory; /* the applier's */
    guint next;      /* among the tables */
    struct suspicion suspicion;

    uint64_t rows; /* that differ */
    unsigned differing_tables;
    char *first_label; /* of those */
    struct listing listing;
    unsigned incomparable_tables;
    struct error first_problem; /* with one of those */
};

void verification_init(struct verification *verification, const char *directory);
void verification_clear(struct verification *verification);

/* Goes on with the tables, and stores the listing after the last. Fails with ERROR_RETRY to be run
 * again once the appliers have been synced, and if there is a suspicion, also those that lead back.
 */
int verification_run(struct task *task, struct verification *verification, struct error *error);
