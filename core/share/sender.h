/* The capturing mount's writing to the store. No transaction of the store stays open between its
 * calls, so the source may take as long as it likes. */
#pragma once

#include "core/channel/capture.h"

/* Fences all earlier senders. While it is open, the capture's setup can ask it for the turn. */
struct sender *sender_open(struct task *task, struct capture *capture, struct error *error);
void sender_close(struct sender *sender);

typedef struct sender sender_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sender_t, sender_close)

/* Commits a record that means nothing. */
int sender_probe(struct sender *sender, uint64_t *position, struct error *error);

/* Sends all that a new copy needs to start at the log's end. */
int sender_send_base(struct sender *sender, struct error *error);

/* From now on the store has each block before the disk does. */
void sender_attach(struct sender *sender, struct log_writer *log);

/* Stands for log_sync. The store commits the events, the checkpoint, the catalog and the spools
 * together. Without a checkpoint it only tells how the capture stands. */
int sender_sync(struct sender *sender, const struct checkpoint *checkpoint,
                const struct catalog *catalog, const struct source *source, uint64_t synced_ticket,
                struct error *error);

/* Whether the other mounts should hear of it again. */
bool sender_is_due(const struct sender *sender, int64_t now);

/* After each step of the capture: checks the turn, and has the store keep what the log keeps. */
int sender_tend(struct sender *sender, struct error *error);
