/* The terms of a group or an applier, which its mounts keep on the board. `name` is its name
 * there. */
#pragma once

#include "core/share/board.h"

struct agreement {
    char *agreed; /* what this mount has last run with; NULL until that is loaded */
};

/* As terms_check. */
int agreement_check(struct agreement *agreement, const struct object *object,
                    const struct board *board, const char *name, const char *terms, bool may_change,
                    struct error *error);
/* Whether the board has these very terms. */
bool agreement_holds(const struct board *board, const char *name, const char *terms);
bool agreement_exists(const struct board *board, const char *name);

/* After a check: makes the terms everybody's. */
int agreement_adopt(struct agreement *agreement, const struct object *object, struct board *board,
                    const char *name, const char *terms, struct error *error);
void agreement_dissolve(struct board *board, const char *name);
