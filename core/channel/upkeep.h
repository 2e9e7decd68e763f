/* A channel's one-off dealings with its source: check, prepare, and letting go of it. */
#pragma once

#include "core/engine/source.h"
#include "core/tree/supervisor.h"

void upkeep_fill_setup(struct source_setup *setup, const struct object *channel,
                       const struct plan *plan);
void upkeep_clear_setup(struct source_setup *setup);

struct capture *upkeep_new_capture(struct object *channel, const struct plan *plan);
void upkeep_free_capture(void *capture);

void upkeep_check(struct object *channel, struct request *request);
void upkeep_prepare(struct object *channel, struct request *request);
bool upkeep_is_checking(const struct object *channel);

/* Now and then asks what the source retains, while capture is not there to say. */
void upkeep_measure(struct object *channel);

/* Removes what the channel made on the source. */
void upkeep_release(struct object *channel, struct request *request);
/* Stops, and forgets what it made there, so that rmdir works although the source is gone. */
void upkeep_abandon(struct object *channel, struct request *request);
