/* The notes that a shared channel's mounts leave for each other: keys and texts in the store, of
 * which each mount has a copy. It is kept current also while the channel is stopped. For the loop.
 */
#pragma once

#include "core/engine/store.h"
#include "core/tree/object.h"

struct note {
    char *text;
    uint64_t position; /* orders all notes */
    int64_t received;  /* monotonic */
};

/* Called with each key that has changed, or with NULL when anything may have. */
typedef void board_listener(struct object *channel, const char *key);

struct board *board_new(struct object *channel, board_listener *listener);
/* Only when it is not connected. */
void board_free(struct board *board);

/* Connects, or connects anew if the place is another. It takes that over. */
void board_connect(struct board *board, struct store_place place);
void board_disconnect(struct board *board);
/* Tries again after a failure. */
void board_tick(struct board *board);

/* Whether it has caught up, and is connected. */
bool board_is_current(const struct board *board);
/* Why it is not, or NULL while it is trying. */
const struct error *board_failure(const struct board *board);
/* Its connection is NULL while there is none. */
const struct store_place *board_place(const struct board *board);

const struct note *board_get(const struct board *board, const char *key);
/* The first note whose key has the prefix, and the next; or NULL. */
GTreeNode *board_first(const struct board *board, const char *prefix);
GTreeNode *board_next(GTreeNode *node, const char *prefix);

/* A NULL text deletes the note. The request, which may be NULL, finishes when the note has come
 * back from the store, and so has everything that any mount posted before. */
void board_post(struct board *board, const char *key, const char *text, struct request *request);
/* The same without a note. */
void board_refresh(struct board *board, struct request *request);
/* Whether a post under the key has yet to come back. */
bool board_is_posting(const struct board *board, const char *key);
