/* Reads a log's events in order. Used by one thread at a time.
 *
 * A seek or a read of something that is no longer retained fails with ERANGE. After a failed seek
 * the cursor must seek again before it reads. */
#pragma once

#include "core/log/log.h"

struct cursor;

/* Must seek before it reads. */
struct cursor *cursor_new(struct log *log);
void cursor_free(struct cursor *cursor);

typedef struct cursor cursor_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cursor_t, cursor_free)

/* Returns 1 and an event, which lasts until the next call; 0 at the log's end; or -1. */
int cursor_next(struct cursor *cursor, struct event *event, struct error *error);

/* Makes cursor_next return the event that it has just returned once more. */
void cursor_put_back(struct cursor *cursor);

/* Before a pause: frees the present block if it has no more events. The latest event is then void.
 */
void cursor_rest(struct cursor *cursor);

/* The offset of the next event. */
uint64_t cursor_offset(const struct cursor *cursor);

/* Whether little of the log is left to read, and so surely in memory. */
bool cursor_is_near_end(const struct cursor *cursor);

/* The offset or the transaction may be the next to come. Beyond that is ERANGE. */
int cursor_seek_offset(struct cursor *cursor, uint64_t offset, struct error *error);
int cursor_seek_trx(struct cursor *cursor, uint64_t trx, struct error *error);

/* Move to the first transaction at or after the time or position, or else to the end. */
int cursor_seek_time(struct cursor *cursor, int64_t time, struct error *error);
int cursor_seek_position(struct cursor *cursor, const char *position,
                         int (*compare)(const char *a, const char *b), struct error *error);

/* Moves to a line at or shortly before `byte` of a table's rendered file (see log_byte_range), and
 * sets `byte` to where that line starts. */
int cursor_seek_byte(struct cursor *cursor, uint64_t table, uint64_t *byte, struct error *error);

/* The commit time of the event at `offset`, or of the last one trimmed if it cannot be read. */
int64_t cursor_time_at(struct log *log, uint64_t offset);

/* The ERANGE for something before `first`, the start of the log. */
int cursor_fail_as_trimmed(const struct mark *first, struct error *error);
