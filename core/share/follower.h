/* Keeps a mount's copy of a shared channel current: its log, its catalog and its spools. */
#pragma once

#include "core/channel/capture.h"

/* Fails with ENOENT if the store has no such channel. */
struct follower *follower_open(struct task *task, struct capture *capture, struct error *error);
void follower_close(struct follower *follower);

typedef struct follower follower_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(follower_t, follower_close)

/* Takes one record, or waits for it. */
int follower_step(struct follower *follower, int milliseconds, struct error *error);

/* Reads what the store had at the opening, and at least up to `position`. Fails unless the copy
 * then ends where the store does. */
int follower_catch_up(struct follower *follower, uint64_t position, struct error *error);

/* Tells the loop that the channel is ready, and how it stands; `objection` may be NULL. */
void follower_report(struct follower *follower, const struct error *objection);

/* Fails with ENOENT if the store has no such channel, or EEXIST if it has another by that name. */
int follower_check_identity(struct task *task, struct capture *capture, struct error *error);
