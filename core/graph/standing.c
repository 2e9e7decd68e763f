#include "core/graph/standing.h"

#include "core/base/store.h"
#include "core/base/words.h"
#include "core/share/shared_applier.h"
#include "core/tree/files.h"

#include <inttypes.h>

/* A note of the target's position, for status and retention while the target is not connected.
 * The target alone holds the truth. Any further lines are a word and its value. */
#define APPLIED_FILE "applied"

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

static void read_fact(struct applier *applier, const char *line)
{
    g_auto(GStrv) parts = g_strsplit(line, " ", 2);
    const char *word = parts[0];
    const char *value = word != NULL ? parts[1] : NULL;

    if (value == NULL)
        return;
    if (strcmp(word, "in_ring") == 0)
        applier->is_in_ring = true;
    else if (strcmp(word, "at_until") == 0)
        applier->is_at_until = true;
    else if (strcmp(word, "until_written") == 0)
        standing_set_text(&applier->until_written, value);
    else if (strcmp(word, "until_fixed") == 0)
        standing_set_text(&applier->until_fixed, value);
    else if (strcmp(word, "cutover_trx") == 0)
        words_to_number(value, &applier->cutover.trx);
    else if (strcmp(word, "counters_set") == 0)
        words_to_number(value, &applier->cutover.counters.set);
    else if (strcmp(word, "counters_missing") == 0)
        words_to_number(value, &applier->cutover.counters.missing);
}

int standing_open(struct object *object, struct error *error)
{
    struct applier *applier = object->own = g_new0(struct applier, 1);
    g_autoptr(GString) note = store_read(object->directory, APPLIED_FILE, error);

    applier->shared = shared_applier_new(object);
    if (note == NULL)
        return -1;

    g_auto(GStrv) lines = g_strsplit(note->str, "\n", -1);
    applier->saved_note = g_strdup(note->str);
    applier->report.is_copying = true;
    for (size_t i = 0; lines[i] != NULL; i++)
        (i == 0 ? read_position : read_fact)(applier, lines[i]);
    applier->cutover.unseen_trx = applier->cutover.trx;
    return 0;
}

static void put_note(const struct applier *applier, GString *note)
{
    const struct apply_position *position = &applier->report.position;

    g_string_append_printf(note, "%016" PRIx64 " %s %" PRIu64 " %" PRIu64 " %s\n", applier->log_id,
                           applier->report.is_copying ? "copying" : "copied", position->row_number,
                           position->trx, position->internal_id);
    g_string_append(note, applier->is_in_ring ? "in_ring yes\n" : "");
    g_string_append(note, applier->is_at_until ? "at_until yes\n" : "");
    if (applier->until_written != NULL && applier->until_fixed != NULL)
        g_string_append_printf(note, "until_written %s\nuntil_fixed %s\n", applier->until_written,
                               applier->until_fixed);
    standing_put_cutover(&applier->cutover, note);
}

void standing_put_cutover(const struct cutover *cutover, GString *out)
{
    if (cutover->trx == 0)
        return;
    status_put_number(out, "cutover_trx", cutover->trx);
    status_put_number(out, "counters_set", cutover->counters.set);
    status_put_number(out, "counters_missing", cutover->counters.missing);
}

int standing_store(struct object *object, struct error *error)
{
    struct applier *applier = applier_of(object);
    g_autoptr(GString) note = g_string_new(NULL);

    put_note(applier, note);
    if (applier->log_id == 0 || object->is_gone || strcmp(note->str, applier->saved_note) == 0)
        return 0;
    if (store_write_text(object->directory, APPLIED_FILE, note->str, error) != 0)
        return -1;
    standing_set_text(&applier->saved_note, note->str);
    applier->saved_trx = applier->report.position.trx;
    return 0;
}

void standing_save(struct object *object)
{
    struct error ignored;

    standing_store(object, &ignored);
}

void standing_set_text(char **field, const char *text)
{
    char *old = *field;

    *field = g_strdup(text);
    g_free(old);
}

void standing_free(struct object *object)
{
    struct applier *applier = applier_of(object);

    g_free(applier->until_written);
    g_free(applier->until_fixed);
    g_free(applier->cutover.alarm);
    g_free(applier->saved_note);
    g_free(applier->precheck);
    shared_applier_free(applier->shared);
    g_free(applier);
}
