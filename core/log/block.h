/* The log's unit of storage: a checksummed, compressed run of records.
 * docs/storage.md describes the format. */
#pragma once

#include "core/base/error.h"
#include "core/model/event.h"

enum {
    BLOCK_HEADER_SIZE = 40,
    RESUME_SIZE = 8192
};

enum block_flag {
    BLOCK_KEY = 1,        /* reading can start here: no earlier schema is referred to */
    BLOCK_CHECKPOINT = 2, /* ends between transactions, with a checkpoint record */
    BLOCK_COMPRESSED = 4,
};

/* How far the source has been read. */
struct checkpoint {
    char position[POSITION_SIZE]; /* every transaction before this is in the log */
    char resume[RESUME_SIZE];     /* the connector's own; empty until capture has first started */
};

struct block {
    unsigned flags;
    uint64_t first_offset;
    uint64_t first_trx;
    uint64_t stored_size; /* with the header */
    GString *records;
};

void block_put_schema(struct block *block, const struct schema *schema);
void block_put_transaction(struct block *block, int64_t time, const char *position);
/* It holds until the next trail or transaction. */
void block_put_trail(struct block *block, const char *trail);
/* `slot` counts the schemas put since the last key block. Returns a handle for block_mark_last. */
size_t block_put_change(struct block *block, unsigned slot, const struct change *change);
void block_mark_last(struct block *block, size_t change);
void block_put_checkpoint(struct block *block, const struct checkpoint *checkpoint);

/* Replaces `stored` with the block as it goes to the disk. `seed` ties it to its segment. */
void block_pack(struct block *block, uint64_t seed, GString *stored);

/* These take what block_pack has made, which has a whole header. Sealing ties it to another seed.
 */
int block_unpack(struct block *block, const GString *stored, uint64_t seed, struct error *error);
void block_seal(GString *stored, uint64_t seed);
uint64_t block_first_offset(struct slice stored);

/* Reads the block at `position`, which must end by `limit`. Fails with EBADMSG if it is damaged. */
int block_load(struct block *block, int fd, uint64_t position, uint64_t limit, uint64_t seed,
               struct error *error);

/* Turns consecutive blocks, from a key block on, into events. */
struct block_reader {
    struct reader records;
    GPtrArray *schemas;
    uint64_t next_offset;
    uint64_t next_trx;

    /* Of the latest transaction. */
    int64_t time;
    char position[POSITION_SIZE];
    char trail[TRAIL_SIZE];

    struct checkpoint *checkpoint; /* if not NULL, takes each checkpoint that is passed */
};

void block_reader_init(struct block_reader *reader);
void block_reader_clear(struct block_reader *reader);
void block_reader_enter(struct block_reader *reader, const struct block *block);

/* Returns 1 and an event, which lasts until the next call; 0 at the block's end; or -1. */
int block_reader_next(struct block_reader *reader, struct event *event, struct error *error);
