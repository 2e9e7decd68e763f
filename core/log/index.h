/* A segment's sparse index: one entry for each span from a key block to the next.
 * It is disposable. Entries that are damaged, or from another renderer, count as missing. */
#pragma once

#include "core/log/block.h"
#include "core/log/tally.h"
#include "core/model/render.h"

/* A place between two blocks. */
struct mark {
    uint64_t file_position;
    uint64_t offset;                   /* of the next event */
    uint64_t trx;                      /* of the next event */
    int64_t latest_time;               /* no earlier event has a later commit time */
    char last_position[POSITION_SIZE]; /* of the event before, if there is one */
};

struct index_entry {
    struct mark end;
    GArray *bytes;   /* a tally of the span's rendered bytes */
    bool is_summary; /* the last entry of a finished segment; it covers the whole segment */
};

/* Reads the next entry into one whose `bytes` exists. False at the end or at a bad entry. */
bool index_read_next(struct reader *index, uint64_t seed, struct index_entry *entry);
bool index_read_summary(struct slice index, uint64_t seed, struct index_entry *entry);

/* Follows a segment's blocks and works out their entries. */
struct indexer {
    struct mark end;
    struct checkpoint checkpoint;
    GArray *indexed_bytes; /* in the entries already taken */

    uint64_t seed;
    uint64_t span_start;
    GArray *spans;      /* struct index_entry; the last is still open */
    GArray *unfinished; /* a tally: the span with each table's latest line in this transaction */
    struct block_reader reader;
    struct renderer renderer;
    GString *line;
};

/* Starts at a key block. */
struct indexer *indexer_new(const struct mark *start, uint64_t seed);
void indexer_free(struct indexer *indexer);

typedef struct indexer indexer_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(indexer_t, indexer_free)

int indexer_add_block(struct indexer *indexer, const struct block *block, struct error *error);

/* These three are valid only at a checkpoint. */
void indexer_take_entries(struct indexer *indexer, GString *index);
void indexer_take_summary(struct indexer *indexer, GString *index);
/* A new tally of the segment's rendered bytes. */
GArray *indexer_total_bytes(const struct indexer *indexer);
