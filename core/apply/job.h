/* What an applier and its worker exchange. */
#pragma once

#include "core/apply/ledger.h"
#include "core/log/log.h"

struct apply_report {
    bool is_ready;
    bool is_healthy;
    bool is_copying;
    bool wants_channel_sync;
    struct apply_position position;
    uint64_t synced_ticket;
    uint64_t stuck_trx;
    uint64_t rows; /* written by this job */
    unsigned tables_to_copy;
};

struct apply_job {
    struct config *config;
    struct config *target;
    struct config *source;
    struct log *log;
    char *source_id;
    bool is_attended;

    GMutex lock;
    GPtrArray *tables;      /* the channel's, when they have changed; the worker takes them */
    uint64_t wanted_ticket; /* of the latest `sync` whose changes are in the log */
    struct apply_report report;
};

int apply_job_run(struct task *task, void *job, struct error *error);
