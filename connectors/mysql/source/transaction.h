/* Gathers the binlog's events into transactions, and logs each at its commit. Until then they wait
 * in a spool, because the binlog also holds rows that are rolled back. */
#pragma once

#include "connectors/mysql/source/prepared.h"
#include "connectors/mysql/source/rows.h"

struct assembler {
    struct table_register *tables;
    struct charsets *charsets;
    struct row_decoder *rows;
    struct prepared *prepared;
    bool is_logging; /* a failure has left a part of a transaction in the log's writer */

    /* Of the transaction that is being read. */
    bool is_inside;
    struct binlog_start start;
    struct coordinates place;
    bool is_repeat; /* an earlier server has sent it */
    char *xid;
    struct spool *events;
    struct spool *writes; /* its statements, which a rollback undoes only in some engines */
    uint64_t space_checked_at;
    GArray *savepoints;
};

/* The caller sets `tables`, `charsets` and `prepared` first. */
void assembler_init(struct assembler *assembler);
void assembler_clear(struct assembler *assembler);

/* Takes the event that ends at `end`. Fails with ESOURCEGAP on a change that cannot be read as
 * rows, unless the progress tolerates that. */
int assembler_take(struct assembler *assembler, const struct binlog_event *event,
                   const struct coordinates *end, struct error *error);
