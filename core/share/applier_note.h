/* What an applier's mounts tell each other on the board: its position, and their syncs. */
#pragma once

#include "core/share/board.h"

/* `what` is the note's topic; `mount` may be NULL. */
char *applier_note_key(const struct object *applier, const char *what, const char *mount);

/* Its position as this mount knows it, and the note that has it. */
char *applier_note_position(struct object *applier, const struct object *channel);
const struct note *applier_note_find(const struct object *applier, const struct board *board);
bool applier_note_is_own(const struct note *note, const struct object *channel);
/* Takes up the position if it is from another mount. Returns whether that says all is well. */
bool applier_note_take(struct object *applier, const struct object *channel,
                       const struct note *note);

/* The lowest trx that an applier needs on any mount. */
uint64_t applier_notes_needed_trx(const struct board *board);

/* A standby's sync is a question, which the mount that works repeats as its answer once it has
 * synced. These are the questions that have none yet, by the key for it; NULL for none. */
GHashTable *applier_note_questions(const struct object *applier, const struct board *board);
