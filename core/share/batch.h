/* How a log travels through a store: in batches of items, cut into records.
 * docs/scaling-out.md describes the format. */
#pragma once

#include "core/engine/source.h"

enum {
    BATCH_FORMAT_VERSION = 1,
    RECORD_HEADER_SIZE = 10,
    ITEM_HEADER_SIZE = 9,
    HEARTBEAT_US = 2 * G_USEC_PER_SEC, /* the capturing mount sends a batch at least this often */
};

/* A record that has none of these and no content only proves that its writer is not fenced. */
enum record_flag {
    RECORD_FIRST = 1,
    RECORD_LAST = 2,
    RECORD_OF_BASE = 4,
};

enum item_kind {
    ITEM_BASE = 1,
    ITEM_BLOCK,
    ITEM_CATALOG,
    ITEM_SPOOL,
    ITEM_SEAL,
};

/* What each batch says of the capture. */
struct seal {
    uint64_t next_offset;
    uint64_t synced_ticket;
    int64_t time;
    int64_t delay;
    struct retained retained;
    struct error trouble;
    char *terms;
    GStrv spools; /* the names of all that there are */
};

void seal_encode(const struct seal *seal, GString *out);
/* Clears the seal first. */
bool seal_decode(struct seal *seal, struct slice item);
void seal_clear(struct seal *seal);

void base_encode(const struct log_state *log, GString *out);
bool base_decode(struct slice item, struct mark *start, struct checkpoint *checkpoint);

void batch_put_fixed(GString *out, uint64_t number);
