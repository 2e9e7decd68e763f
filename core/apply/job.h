/* What an applier and its worker exchange. */
#pragma once

#include "core/apply/ledger.h"
#include "core/channel/seek.h"
#include "core/engine/precheck.h"

struct apply_report {
    bool is_ready;
    bool is_healthy;
    bool is_copying;
    bool wants_channel_sync;
    bool is_in_ring;  /* a change has come back from its target */
    bool is_at_until; /* the next transaction lies beyond it */
    struct apply_position position;
    uint64_t
        needed_trx; /* 0, or an earlier one than the position's next, which it will read again */
    uint64_t synced_ticket;
    uint64_t stuck_trx;
    uint64_t rows; /* written by this job */

    /* Of the copy that is under way. */
    unsigned tables_to_copy;
    unsigned tables_copied;
    uint64_t rows_copied;
    uint64_t rows_expected; /* in all, by the source's estimate; 0 if it has none */
};

/* Keeps a worker at one place in the log for another task; see hold.h. */
struct hold {
    bool is_wanted;
    char point[POSITION_SIZE]; /* empty for wherever it is */
    bool is_reached;
    const struct task *holder;
    int64_t lapses_at; /* unless 0, it then ends by itself */
};

/* Reference-counted. */
struct apply_job {
    struct config *config;
    struct config *target;
    struct config *source;
    struct log *log;
    char *source_id;
    char *directory;               /* the applier's */
    struct shared_applier *shared; /* borrowed; NULL unless mounts take turns at it */
    uint64_t min_free;
    char *channel_directory;
    bool is_attended;
    bool only_checks; /* so it must not disturb the applier that runs */
    bool is_in_ring;
    bool has_until;
    struct seek_target until; /* an offset, a trx, a time or a position */

    /* Orders, which the worker has carried out durably when it is ready. */
    uint64_t restart_trx;  /* unless 0, it goes on at this one, wherever it was */
    uint64_t skip_trx;     /* unless 0, it passes over this one, which must be its next */
    GPtrArray *copy_again; /* NULL, or the schemas of tables to copy anew */

    GMutex lock;
    GPtrArray *tables;      /* the channel's, when they have changed; the worker takes them */
    struct config *channel; /* its config, or NULL if it has never run */
    uint64_t wanted_ticket; /* of the latest `sync` whose changes are in the log */
    struct apply_report report;
    struct hold hold;
    struct task *task; /* the worker's, while it runs */
    bool has_ended;
};

/* The caller fills it in; it takes over what that puts there. */
struct apply_job *apply_job_new(void);
struct apply_job *apply_job_ref(struct apply_job *job);
void apply_job_unref(void *job);

/* Takes a reference to the channel's config, which may be NULL. */
void apply_job_set_channel(struct apply_job *job, const struct config *config);
/* Whether the channel's `tables` and `exclude` choose that name now. */
bool apply_job_captures(struct apply_job *job, const struct schema *table);

int apply_job_run(struct task *task, void *job, struct error *error);

/* Makes the checks of a start without changing any table, and adds what it finds to `precheck`. */
void apply_job_check(struct task *task, struct apply_job *job, struct precheck *precheck);
