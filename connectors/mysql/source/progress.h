/* How far a channel has read a binlog, and what tells that a server still has the same one. */
#pragma once

#include "connectors/mysql/binlog/coordinates.h"
#include "connectors/mysql/binlog/gtid.h"
#include "core/base/error.h"
#include "core/log/block.h"

/* An event that has been read, and that the server must send again unchanged. */
struct anchor {
    uint64_t offset; /* in the position's file, and below 4 GiB, where no dump can start */
    uint64_t hash;   /* never 0 */
};

struct progress {
    bool is_mariadb;
    char origin[40]; /* the client's */
    char identity[17];
    bool misses_marks;           /* a filter keeps the position's database out of the binlog */
    struct coordinates position; /* every transaction before it has been dealt with */
    struct anchor anchor;
    uint64_t generation; /* of the catalog that goes with it */

    struct gtids *gtids; /* of those transactions */
    bool has_gtids;      /* they are all there, and the latest had one */
    bool has_lost_gtids; /* a checkpoint has had no room for them */
    /* Up to here a new server's transactions may be ones that the old one has sent. */
    struct coordinates repeats_until;
    /* Up to here, what cannot be read as rows becomes a gap event. */
    struct coordinates tolerant_until;
    /* Up to here, DDL may show that a statement should not have passed; see verdicts.h. */
    struct coordinates doubts_until;
};

/* False if the checkpoint is empty, or another engine's. Clear the progress either way. */
bool progress_parse(const struct checkpoint *checkpoint, struct progress *progress);
void progress_format(const struct progress *progress, struct checkpoint *checkpoint);
void progress_clear(struct progress *progress);

typedef struct progress progress_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(progress_t, progress_clear)

/* Whether `skip-gap` covers the next transaction. */
bool progress_is_tolerant(const struct progress *progress);
/* Whether the next transaction may be one that an earlier server has sent. */
bool progress_may_repeat(const struct progress *progress);
/* Whether it may be such DDL as `doubts_until` is about. */
bool progress_has_doubts(const struct progress *progress);
/* Notes a transaction that has been dealt with. */
void progress_add_gtid(struct progress *progress, const struct gtid *gtid);

/* Gives an error the errno and the hint of a gap in the source. */
int progress_fail_as_gap(struct error *error);
