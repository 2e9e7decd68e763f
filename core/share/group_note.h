/* A group's bookmark on the board. Each mount writes only a note of its own, so that none can undo
 * another's, and the group is at the furthest of those that follow the latest seek. */
#pragma once

#include "core/channel/bookmark.h"
#include "core/share/board.h"

struct group_note {
    uint64_t epoch; /* 0, or one more than the position of the seek's note */
    bool is_seek;   /* it is that note */
    bool has_left;  /* its mount has removed the group */
    struct bookmark bookmark;
};

char *group_note_key(const char *group, const char *mount);
char *group_note_text(const struct group_note *note);
bool group_note_parse(const struct note *from, struct group_note *note);

/* Moves `into` on to `other`, where that is further. */
void group_note_merge(struct group_note *into, const struct group_note *other);

/* Merges all mounts' notes; `has_left` is the latest one's. Returns how many have not left, or -1
 * if there are none at all. */
int group_notes_merge(const struct board *board, const char *group, struct group_note *merged);

/* The lowest offset that a group needs on any mount. */
uint64_t group_notes_needed_offset(const struct board *board);
