#include "core/share/applier_note.h"

#include "core/base/words.h"
#include "core/graph/dispatch.h"
#include "core/graph/standing.h"
#include "core/share/sharing.h"

#include <inttypes.h>

#define POSITIONS "at/applier/"

enum {
    NEEDED_TRX,
    MOUNT,
    IS_WELL,
    IS_COPYING,
    ROW_NUMBER,
    TRX,
    INTERNAL_ID,
    FIELDS
};

char *applier_note_key(const struct object *applier, const char *what, const char *mount)
{
    return g_strjoin("/", what, applier->kind->noun, applier->parent->name, applier->name, mount,
                     NULL);
}

char *applier_note_position(struct object *applier, const struct object *channel)
{
    const struct apply_report *report = &applier_of(applier)->report;

    return g_strdup_printf("%" PRIu64 " %s %d %d %" PRIu64 " %" PRIu64 " %s",
                           applier_needed_trx(applier, channel), sharing_of(channel)->mount,
                           supervisor_is_ready(applier) && applier->condition.code == 0 &&
                               report->is_healthy,
                           report->is_copying, report->position.row_number, report->position.trx,
                           report->position.internal_id);
}

const struct note *applier_note_find(const struct object *applier, const struct board *board)
{
    g_autofree char *key = applier_note_key(applier, "at", NULL);

    return board_get(board, key);
}

bool applier_note_is_own(const struct note *note, const struct object *channel)
{
    g_auto(GStrv) fields = g_strsplit(note->text, " ", FIELDS);

    return g_strv_length(fields) == FIELDS &&
           strcmp(fields[MOUNT], sharing_of(channel)->mount) == 0;
}

bool applier_note_take(struct object *object, const struct object *channel, const struct note *note)
{
    g_auto(GStrv) fields = g_strsplit(note->text, " ", FIELDS);
    struct applier *applier = applier_of(object);
    struct apply_report report = {0};

    if (g_strv_length(fields) != FIELDS || applier_note_is_own(note, channel) ||
        !words_to_number(fields[NEEDED_TRX], &report.needed_trx) || report.needed_trx == 0 ||
        !words_to_number(fields[ROW_NUMBER], &report.position.row_number) ||
        !words_to_number(fields[TRX], &report.position.trx))
        return false;
    report.is_copying = *fields[IS_COPYING] == '1';
    g_strlcpy(report.position.internal_id, fields[INTERNAL_ID], sizeof report.position.internal_id);
    applier->report = report;
    applier->rows_at_tick = 0;
    applier->log_id = sharing_of(channel)->id;
    return *fields[IS_WELL] == '1';
}

uint64_t applier_notes_needed_trx(const struct board *board)
{
    uint64_t needed = UINT64_MAX;

    for (GTreeNode *node = board_first(board, POSITIONS); node;
         node = board_next(node, POSITIONS)) {
        const struct note *note = g_tree_node_value(node);
        needed = MIN(needed, g_ascii_strtoull(note->text, NULL, 10));
    }
    return needed;
}

GHashTable *applier_note_questions(const struct object *applier, const struct board *board)
{
    g_autofree char *prefix = applier_note_key(applier, "ask", "");
    GHashTable *open = NULL;

    for (GTreeNode *node = board_first(board, prefix); node; node = board_next(node, prefix)) {
        const struct note *question = g_tree_node_value(node);
        g_autofree char *key = applier_note_key(
            applier, "answer", (const char *)g_tree_node_key(node) + strlen(prefix));
        const struct note *answer = board_get(board, key);
        if (board_is_posting(board, key) ||
            (answer != NULL && strcmp(answer->text, question->text) == 0))
            continue;
        open = open ?: g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        g_hash_table_insert(open, g_steal_pointer(&key), g_strdup(question->text));
    }
    return open;
}
