/* The verb `cutover`, and the state that it leaves an applier in. */
#pragma once

#include "core/tree/object.h"

void cutover_verb(struct object *applier, struct request *request);

bool cutover_is_done(const struct object *applier);
/* For an applier that has been restarted. The caller stores its standing. */
void cutover_forget(struct object *applier);

/* Fails the request with the reason that the applier does not run. */
void cutover_refuse_as_stopped(struct object *applier, struct request *request);
