/* Appends to a log. Nothing is seen by readers, or survives the writer, until log_sync.
 * After any failure the writer is only good for closing: a failed sync is never repeated, the
 * changes are fetched from the source again. */
#pragma once

#include "core/log/log.h"

struct log_writer;

struct log_writer *log_writer_open(struct log *log, struct error *error);
void log_writer_close(struct log_writer *writer);

/* A transaction without changes leaves no trace and takes no number. */
void log_begin(struct log_writer *writer, int64_t time, const char *position);
/* For the changes that follow in the transaction. Text that is no trail is ignored. */
void log_set_trail(struct log_writer *writer, struct slice trail);
/* While it is suspended, changes have none: they were only noticed in this transaction. */
void log_suspend_trail(struct log_writer *writer, bool is_suspended);
int log_append(struct log_writer *writer, const struct change *change, struct error *error);
void log_commit(struct log_writer *writer);
/* The number of the open transaction, or else of the next. */
uint64_t log_writer_trx(const struct log_writer *writer);

/* The rest is only for use between transactions. */

bool log_has_unsynced_events(const struct log_writer *writer);
int log_sync(struct log_writer *writer, const struct checkpoint *checkpoint, struct error *error);

/* Starts a new segment if all is synced and the present one is this large, or has an event
 * that is this many microseconds old. Only finished segments can be trimmed. */
int log_roll(struct log_writer *writer, uint64_t size, uint64_t age, struct error *error);

/* Makes appending fail with ENOSPC while the disk has less than this left. */
void log_set_min_free(struct log_writer *writer, uint64_t bytes);
int log_check_space(const struct log_writer *writer, struct error *error);

/* For keeping copies of a log elsewhere. */

/* Gets each block before the disk does. Its failure is the writer's. */
typedef int log_mirror(void *data, struct slice stored, uint64_t seed, bool has_checkpoint,
                       struct error *error);
void log_set_mirror(struct log_writer *writer, log_mirror *mirror, void *data);
/* Appends what another log's mirror has got, and syncs at a checkpoint. Fails with EBADMSG if the
 * block is damaged, or not the next. */
int log_append_block(struct log_writer *writer, struct slice stored, uint64_t seed,
                     struct error *error);
/* Of the next event, synced or not. */
uint64_t log_writer_offset(const struct log_writer *writer);
uint64_t log_writer_segment(const struct log_writer *writer);
/* When all is synced: lets the next block depend on no earlier one. */
void log_start_span(struct log_writer *writer);
