/* Positions, and what a checkpoint must hold to tell that a server is still the same source. */
#pragma once

#include "connectors/postgres/link.h"
#include "core/log/block.h"

enum {
    LSN_SIZE = 18,
    NAME_SIZE = 64
};

uint64_t lsn_parse(const char *text);
/* Returns `text`. */
char *lsn_format(uint64_t lsn, char text[LSN_SIZE]);

struct identity {
    uint64_t system;
    uint64_t timeline;
    uint64_t database;
};

/* What tells a server from its clones, which have its identity. */
struct site {
    uint32_t address; /* a hash of its address, port and timeline */
    uint32_t run;     /* a hash of the time when it started */
};

struct resume {
    struct identity identity;
    uint64_t watermark; /* every commit before it is in the log */

    /* The last transaction with changes. A server that sends it again must send the same. */
    uint64_t last_commit;
    int64_t last_commit_time;

    char slot[NAME_SIZE];
    struct site site;
    bool misses_messages; /* the server is too old to send them */
};

/* False if capture has never started. */
bool resume_parse(const struct checkpoint *checkpoint, struct resume *resume);
void resume_format(const struct resume *resume, struct checkpoint *checkpoint);

/* Asks a replication link who it leads to, and how far its WAL is flushed. */
int identity_fetch(struct link *link, struct identity *identity, uint64_t *wal_end,
                   struct error *error);
/* Fails with ESOURCEGAP. */
int identity_check(const struct identity *found, const struct identity *expected,
                   struct error *error);

/* Gives an error the errno and the hint of a gap. */
int fail_as_gap(struct error *error);
