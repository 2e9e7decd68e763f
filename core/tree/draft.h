/* An object's `config`: the draft that users edit, and the active one that verbs take up. */
#pragma once

#include "core/base/bytes.h"
#include "core/tree/object.h"

#define CONFIG_FILE                                                                                \
    {                                                                                              \
        "config", .show = draft_show, .is_config = true                                            \
    }

int draft_load(struct object *object, struct error *error);

/* The draft, with its secrets masked. */
void draft_show(struct object *object, GString *out);

/* Call before a run of draft_write, to fix what a masked secret stands for. */
void draft_start_edit(struct object *object);
/* Replaces the draft, durably. Mistakes in it are no reason to refuse: they show in `error`. */
int draft_write(struct object *object, struct slice text, struct error *error);

/* The failure of any change to a declared object. */
int draft_refuse_as_declared(const struct object *object, struct error *error);
/* draft_write for the daemon itself: it is not refused, and no mask stands for a secret. */
int draft_replace(struct object *object, struct slice text, struct error *error);

struct config *draft_parse_text(const struct kind *kind, struct slice text, struct error *error);
struct config *draft_parse(const struct object *object, struct error *error);
bool draft_is_changed(const struct object *object);

/* Makes `config` the active one, durably. */
int draft_activate(struct object *object, struct config *config, struct error *error);
