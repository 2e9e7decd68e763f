/* What is wrong enough to tell someone: the `alarms` file, and what it sets off. */
#pragma once

#include "core/tree/object.h"

struct alarms;

struct alarms *alarms_new(void);
void alarms_free(struct alarms *alarms);

/* For a kind's `raise_alarms`. An alarm that is not raised again in the next round has cleared. */
void alarm_raise(struct object *object, const char *name, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/* Raises "delay" if this is more than the object's `alarm_delay`. */
void alarm_on_delay(struct object *object, int64_t microseconds);

/* Does a round. What has begun or cleared goes to the journal and to `on_alarm`. */
void alarms_update(struct object *root);
void alarms_show(struct object *root, GString *out);

void alarms_for_each(struct object *root,
                     void (*take)(void *data, const char *path, const char *name), void *data);
