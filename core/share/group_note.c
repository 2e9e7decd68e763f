#include "core/share/group_note.h"

#include "core/base/words.h"

#include <inttypes.h>

#define PREFIX "at/group/"

char *group_note_key(const char *group, const char *mount)
{
    return g_strconcat(PREFIX, group, "/", mount, NULL);
}

char *group_note_text(const struct group_note *note)
{
    const struct bookmark *bookmark = &note->bookmark;

    return g_strdup_printf("%" PRIu64 " %d %d %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64,
                           note->epoch, note->is_seek, note->has_left, bookmark->offset,
                           bookmark->read_before_seek, bookmark->read_since_seek,
                           bookmark->wants_snapshot);
}

bool group_note_parse(const struct note *from, struct group_note *note)
{
    g_auto(GStrv) words = g_strsplit(from != NULL ? from->text : "", " ", -1);
    uint64_t numbers[7];

    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        if (words[i] == NULL || !words_to_number(words[i], &numbers[i]))
            return false;
    }
    *note = (struct group_note){
        .epoch = numbers[1] ? from->position + 1 : numbers[0],
        .has_left = numbers[2],
        .bookmark = {numbers[3], numbers[4], numbers[5], numbers[6], 0},
    };
    return true;
}

void group_note_merge(struct group_note *into, const struct group_note *other)
{
    struct bookmark *own = &into->bookmark;
    const struct bookmark *theirs = &other->bookmark;

    own->read_before_seek = MAX(own->read_before_seek, theirs->read_before_seek);
    if (other->epoch < into->epoch) {
        own->read_before_seek = MAX(own->read_before_seek, theirs->read_since_seek);
    } else if (other->epoch > into->epoch) {
        into->epoch = other->epoch;
        *own = (struct bookmark){theirs->offset, MAX(own->read_before_seek, own->read_since_seek),
                                 theirs->read_since_seek, theirs->wants_snapshot, own->version};
    } else {
        if (theirs->wants_snapshot == own->wants_snapshot)
            own->offset = MAX(own->offset, theirs->offset);
        else if (own->wants_snapshot)
            own->offset = theirs->offset;
        own->wants_snapshot &= theirs->wants_snapshot;
        own->read_since_seek = MAX(own->read_since_seek, theirs->read_since_seek);
    }
}

int group_notes_merge(const struct board *board, const char *group, struct group_note *merged)
{
    g_autofree char *prefix = group_note_key(group, "");
    uint64_t latest = 0;
    int present = -1;

    for (GTreeNode *node = board_first(board, prefix); node; node = board_next(node, prefix)) {
        const struct note *each = g_tree_node_value(node);
        struct group_note note;
        if (!group_note_parse(each, &note))
            continue;
        if (present < 0)
            *merged = note;
        group_note_merge(merged, &note);
        present = MAX(present, 0) + !note.has_left;
        if (each->position >= latest)
            merged->has_left = note.has_left;
        latest = MAX(latest, each->position);
    }
    return present;
}

/* When one mount removes a group, those that still have it say so again. */
uint64_t group_notes_needed_offset(const struct board *board)
{
    uint64_t needed = UINT64_MAX;

    for (GTreeNode *node = board_first(board, PREFIX); node; node = board_next(node, PREFIX)) {
        const char *rest = (const char *)g_tree_node_key(node) + strlen(PREFIX);
        g_autofree char *group = g_strndup(rest, strcspn(rest, "/"));
        struct group_note merged;
        if (group_notes_merge(board, group, &merged) > 0 && !merged.has_left)
            needed = MIN(needed, merged.bookmark.offset);
    }
    return needed;
}
