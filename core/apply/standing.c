#include "core/apply/standing.h"

#include "core/base/store.h"
#include "core/base/words.h"

#include <inttypes.h>

/* A note of the target's position, for status and retention while the target is not connected.
 * The target alone holds the truth. */
#define APPLIED_FILE "applied"
#define RING_LINE "ring"

static void read_position(struct applier *applier, const char *line)
{
    struct apply_position *position = &applier->report.position;
    g_auto(GStrv) fields = g_strsplit(line, " ", 5);

    if (g_strv_length(fields) != 5)
        return;
    applier->log_id = g_ascii_strtoull(fields[0], NULL, 16);
    applier->report.is_copying = strcmp(fields[1], "copying") == 0;
    words_to_number(fields[2], &position->row_number);
    words_to_number(fields[3], &position->trx);
    g_strlcpy(position->internal_id, fields[4], sizeof position->internal_id);
    applier->saved_trx = position->trx;
}

int standing_open(struct object *object, struct error *error)
{
    struct applier *applier = object->own = g_new0(struct applier, 1);
    g_autoptr(GString) note = store_read(object->directory, APPLIED_FILE, error);

    if (note == NULL)
        return -1;

    g_auto(GStrv) lines = g_strsplit(note->str, "\n", -1);
    applier->saved_note = g_strdup(note->str);
    applier->report.is_copying = true;
    applier->is_in_ring = g_strv_contains((const char *const *)lines, RING_LINE);
    if (lines[0] != NULL)
        read_position(applier, lines[0]);
    return 0;
}

void standing_save(struct object *object)
{
    struct applier *applier = applier_of(object);
    const struct apply_position *position = &applier->report.position;
    g_autofree char *note = g_strdup_printf(
        "%016" PRIx64 " %s %" PRIu64 " %" PRIu64 " %s\n%s", applier->log_id,
        applier->report.is_copying ? "copying" : "copied", position->row_number, position->trx,
        position->internal_id, applier->is_in_ring ? RING_LINE "\n" : "");
    struct error ignored;

    if (applier->log_id == 0 || object->is_gone || strcmp(note, applier->saved_note) == 0 ||
        store_write_text(object->directory, APPLIED_FILE, note, &ignored) != 0)
        return;
    g_free(applier->saved_note);
    applier->saved_note = g_steal_pointer(&note);
    applier->saved_trx = position->trx;
}

void standing_free(struct object *object)
{
    g_free(applier_of(object)->saved_note);
    g_free(applier_of(object)->precheck);
    g_free(object->own);
}
