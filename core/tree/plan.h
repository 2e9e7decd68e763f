/* The configs that one attempt to run an object's worker is based on. */
#pragma once

#include "core/tree/object.h"

struct plan {
    struct config *config;
    struct config *connection;
    struct config *store; /* a second connection, or NULL */
    bool is_attended;     /* a verb waits for it, and its configs are activated if it starts */

    /* The kind's own, for this attempt only. */
    unsigned options;
    char *argument;
};

typedef int connection_check(const struct config *connection, struct error *error);

/* Fills a plan with the drafts or the active configs, of the object and its connections. */
int plan_make(struct plan *plan, struct object *object, bool from_drafts, struct error *error);
void plan_clear(struct plan *plan);
/* One connection's draft, or its active config if it has one. `check` may be NULL. */
struct config *plan_connection(struct object *object, const char *name, bool from_drafts,
                               connection_check *check, struct error *error);
/* Whether their configs have the same text. */
bool plans_equal(const struct plan *a, const struct plan *b);
/* Makes the plan's the active configs of the object's connections. */
int plan_activate_connections(const struct plan *plan, struct object *object, struct error *error);
