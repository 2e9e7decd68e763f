/* Capturing an engine's changes. */
#pragma once

#include "core/engine/catalog.h"
#include "core/engine/connector.h"
#include "core/engine/precheck.h"
#include "core/log/writer.h"
#include "core/model/selection.h"

/* The errno of a source that no longer has the changes that follow the log's end. */
#define ESOURCEGAP ENOTRECOVERABLE

/* In the output's directory, for files that are written once, and needed to resume. */
#define SOURCE_SPOOL_DIRECTORY "xa"

struct source_setup {
    struct config *connection;
    struct config *channel;
    struct selection *tables;
    char *name;       /* for what is made on the source: unique to the channel, of a-z 0-9 _ */
    bool is_attended; /* a verb waits, so opening fails unless every chosen table is captured */
    bool skips_gap;

    /* NULL unless mounts take turns at capturing. If it succeeds, whoever held something of the
     * channel's on the source before the call has lost its turn, and may be thrown out. */
    int (*confirm_turn)(void *turn, struct error *error);
    void *turn;
};

/* Where a source puts what it reads. It syncs and saves neither. */
struct source_output {
    struct log_writer *log;
    struct catalog *catalog;
    const char *directory; /* the channel's, for what must wait before it can enter the log */
};

/* What a server keeps for a channel. */
struct retained {
    uint64_t bytes;
    uint64_t limit; /* beyond which it drops the changes; 0 for none */
};

/* A connector's own struct starts with this one, and keeps it current. */
struct source {
    bool is_behind;    /* it is reading a backlog, so throughput matters more than delay */
    bool has_moved;    /* its checkpoint is newer than the one last acknowledged */
    bool wants_answer; /* the server waits for an acknowledgement */
    bool is_surveying;
    bool is_surveyed;   /* nothing has happened there since, so no survey is needed */
    bool catalog_leads; /* a checkpoint changes the catalog, and needs it saved before the log */
    int64_t delay;      /* from the latest commit read to its being sent, in microseconds */
    struct retained retained;
    struct error trouble; /* about a chosen table that cannot be captured */
};

struct source_ops {
    /* Adds its findings to `precheck`. With `mend`, first makes the changes that it can. */
    void (*precheck)(struct task *task, const struct source_setup *setup, bool mend,
                     struct precheck *precheck);

    /* Removes what the channel has made on the source. Safe to repeat. */
    int (*release)(struct task *task, const struct source_setup *setup, struct error *error);

    /* For a channel that is not running. */
    int (*measure)(struct task *task, const struct source_setup *setup,
                   const struct checkpoint *checkpoint, struct retained *retained,
                   struct error *error);

    /* Resumes at `from`, or starts at the present if that is empty. With `skips_gap` it goes on
     * past what it cannot read, with a gap event for every table that this may concern. */
    struct source *(*open)(struct task *task, const struct source_setup *setup,
                           const struct checkpoint *from, struct source_output output,
                           struct error *error);
    void (*close)(struct source *source);

    /* The rest is called, and returns, only between transactions. */

    /* Reads at most one transaction. Returns 0 if nothing has arrived, else 1, or -1. */
    int (*read)(struct source *source, struct error *error);
    /* Waits for data, a wake, or the time. Fails if the server has stopped answering. */
    int (*wait)(struct source *source, int milliseconds, struct error *error);

    /* Looks for tables that have appeared or changed. `is_surveying` stays set until the findings
     * are in the output and, with `fence`, so is everything committed before this call. A call
     * with `fence` takes over from one that is under way. */
    int (*survey)(struct source *source, bool fence, struct error *error);

    /* Also makes durable whatever else it needs to resume from there. */
    int (*checkpoint)(struct source *source, struct checkpoint *checkpoint, struct error *error);
    /* Lets the server forget what precedes the latest checkpoint, which is now durable. */
    int (*acknowledge)(struct source *source, struct error *error);
};
