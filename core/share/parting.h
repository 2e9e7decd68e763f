/* Removing a group or an applier from a shared channel, which must not go on holding its log. */
#pragma once

#include "core/share/board.h"

typedef void parting_words(struct object *object, struct board *board);

/* Calls `words` with a current board, if the channel is shared, and finishes the request once the
 * store has what that posts. The channel may be NULL. */
void parting_start(struct object *object, struct object *channel, parting_words *words,
                   struct request *request);
