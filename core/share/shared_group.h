/* A group of a shared channel: one offset and one active reader on all mounts together. On another
 * channel these calls change nothing. */
#pragma once

#include "core/tree/object.h"

struct shared_group *shared_group_new(struct object *group);
void shared_group_free(struct shared_group *shared);

/* Brings the group in line with the board and with its readers. */
void shared_group_review(struct object *group);
/* Those of the channel, or the one that has the name. */
void shared_groups_review(struct object *channel, const char *name);
void shared_group_tick(struct object *group);
/* The channel's empty log has been replaced by one that starts later. */
void shared_groups_start_with_log(struct object *channel);

/* If the shared offset is not known yet, returns true, and calls `take` once it is. */
bool shared_group_defers(struct object *group, char **lines, struct request *request,
                         void (*take)(struct object *group, char **lines, struct request *request));
/* Finishes the request once the store has the bookmark. One at a time. */
void shared_group_publish(struct object *group, struct request *request);
void shared_group_release(struct object *group, struct request *request);

/* Returns 1 if this mount's first reader is the active one; 0; or -1. */
int shared_group_admit(struct object *group, struct error *error);
/* Whether the other mounts have its filters. */
bool shared_group_agrees(const struct object *group);
/* The readers that wait on other mounts. */
unsigned shared_group_standbys(const struct object *group);
/* Lets one of those have the turn. */
void shared_group_yield(struct object *group);
