/* A stage's rows in memory, with hash indexes that are built when they are first wanted.
 *
 * A rowset only grows. One that is versioned may be read by any number of threads, without a lock,
 * while one thread adds rows and marks others as dead: each reader keeps to its view. */
#pragma once

#include "core/base/arena.h"
#include "core/model/datum.h"

#include <stdatomic.h>

struct row_index;

struct rowset {
    size_t width;
    uint32_t count;
    uint32_t capacity;
    struct datum *cells;
    struct arena texts;

    _Atomic uint64_t *deaths; /* if it is versioned: the version that each row went in, or 0 */
    size_t size_when_made;

    GMutex lock; /* for adding to the indexes */
    struct row_index *_Atomic indexes;
};

/* The rows of a rowset as they were at one time. */
struct view {
    struct rowset *rows;
    uint32_t count;
    uint64_t version;
};

struct rowset *rowset_new(size_t width);
struct rowset *rowset_ref(struct rowset *rows);
void rowset_unref(struct rowset *rows);

/* Of one that is not versioned. */
void rowset_empty(struct rowset *rows);
/* Money becomes a decimal. */
struct datum rowset_copy_value(struct arena *texts, struct datum value);
/* Copies each value so. */
void rowset_add(struct rowset *rows, const struct datum *row);
size_t rowset_size(const struct rowset *rows);

/* Call before each rowset_add to a versioned rowset. Now and then it replaces the rowset with one
 * that has only the living rows, and says so. The first call makes a new rowset versioned. */
bool rowset_make_room(struct rowset **rows);

/* `columns` reads like "0,3,". Unless it `may_build`, it gives NULL for one that is not there. */
const struct row_index *rowset_index(struct rowset *rows, const char *columns, bool may_build);

/* Takes one more of a key's values into its hash, which starts at 0. Values that SQLite may take
 * for equal, such as 7 and '7.0', hash alike. */
uint64_t row_index_hash(uint64_t hash, const struct datum *value);

/* Go through the rows that may have a key, newest first, and whether or not a view has them. Both
 * give a row's number plus 1, or 0 at the end. */
uint32_t row_index_first(const struct row_index *index, uint64_t hash);
uint32_t row_index_next(const struct row_index *index, uint32_t found);

static inline const struct datum *rowset_row(const struct rowset *rows, size_t number)
{
    return rows->cells + number * rows->width;
}

static inline struct view view_of(struct rowset *rows, uint64_t version)
{
    return (struct view){rows, rows->count, version};
}

static inline bool view_has(const struct view *view, uint32_t number)
{
    if (number >= view->count || view->rows->deaths == NULL)
        return number < view->count;

    uint64_t death = atomic_load_explicit(&view->rows->deaths[number], memory_order_relaxed);
    return death == 0 || death > view->version;
}
