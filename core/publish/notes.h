/* What a publishing applier commits with its records: the position, each table's state, and how
 * many records each topic has had. */
#pragma once

#include "core/publish/publication.h"

/* As ledger_load, for the report's position. A state has no name on the target if the table now
 * goes elsewhere, or in another form. */
int notes_load(struct publication *publication, GArray *states, struct error *error);

int notes_put_state(struct publication *publication, const struct copy_state *state,
                    struct error *error);
int notes_drop_state(struct publication *publication, const struct copy_state *state,
                     struct error *error);
/* Notes the state, and gives it to the table. */
int notes_change_state(struct publication *publication, struct applied_table *table,
                       const struct copy_state *state, struct error *error);

/* Ends the run that stamps name, as when it passes over transactions. The next commit notes it. */
void notes_leap(struct publication *publication);

/* Commits all that has been sent, with the position and the publication's `part`. */
int notes_commit(struct publication *publication, const struct apply_position *position,
                 struct error *error);
/* For between the rows of a copy: commits if the transaction could otherwise time out. */
int notes_commit_if_old(struct publication *publication, struct error *error);
