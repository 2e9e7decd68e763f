/* What a gap's `note` says: a byte for its cause, and after GAP_ERASURE a column and a value. */
#pragma once

#include "core/model/event.h"

/* The numbers are stored in the log. */
enum gap_cause {
    GAP_UNTOLD = 0,
    GAP_ERASURE = 1,    /* the rows with that value in that column are gone, and that is all */
    GAP_REPEATS = 2,    /* the changes that follow may have come before */
    GAP_NEW_COLUMN = 3, /* the older rows may have values in it */
    GAP_TWO_WRITERS = 4,
    GAP_CASCADE = 5,
    GAP_LOST_CASCADE = 6, /* records of a parent are gone, which may have told of one */
    GAP_COMPACTED = 7,    /* records are gone that no later ones stand in for */
};

struct erasure {
    struct slice column;
    struct slice value;
};

static inline enum gap_cause gap_cause_of(const struct change *change)
{
    return change->op == OP_GAP && change->note.length > 0 ? (uint8_t)change->note.data[0]
                                                           : GAP_UNTOLD;
}

static inline void gap_put_erasure(struct erasure erasure, GString *note)
{
    bytes_put_byte(note, GAP_ERASURE);
    bytes_put_counted(note, erasure.column);
    bytes_put_counted(note, erasure.value);
}

static inline struct erasure gap_erasure(const struct change *change)
{
    struct reader note = reader_of(change->note);

    reader_byte(&note);

    struct slice column = reader_counted(&note);
    return (struct erasure){column, reader_counted(&note)};
}
