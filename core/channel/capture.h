/* A channel's worker: reads the source, appends, syncs, shows, and only then acknowledges. */
#pragma once

#include "core/engine/source.h"

#include <stdatomic.h>

struct capture_report {
    bool is_prechecking;
    bool is_ready;
    bool is_healthy;
    uint64_t synced_ticket;
    uint64_t next_offset; /* of the log that the tables go with */
    int64_t delay;
    struct retained retained;
    struct error trouble;

    /* Set when there is a new one. The loop takes them. */
    char *precheck;
    GPtrArray *tables;
};

struct capture {
    struct source_setup setup;
    char *name; /* the channel's */
    char *directory;
    struct log *log;
    uint64_t min_free;
    struct member *member; /* NULL unless the channel has a store */

    atomic_uint_fast64_t wanted_ticket; /* of the latest `sync` */
    GMutex lock;
    struct capture_report report;
};

struct sender;

/* With a sender, the store commits each sync first, and the caller has made the prechecks. */
int capture_run(struct task *task, struct capture *capture, struct sender *sender,
                struct error *error);
int capture_precheck(struct task *task, struct capture *capture, struct error *error);

/* Names what is made on the source after the log with this id. */
void capture_rename(struct capture *capture, uint64_t id);
char *capture_source_name(const char *channel, uint64_t id);

/* The connection through which something may have been made on a source, or NULL without an error
 * if nothing was. It is `present`, which may be NULL, if that reads the same: a stored text is
 * confined even if it was declared. */
int capture_load_claim(const char *directory, struct config *present, struct config **claim,
                       struct error *error);
int capture_drop_claim(const char *directory, struct error *error);
