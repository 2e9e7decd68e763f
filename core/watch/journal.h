/* The mount's `journal`: a JSON line for each state change, alarm, verb and seek. */
#pragma once

#include "core/tree/object.h"

#define JOURNAL_FILE                                                                               \
    {                                                                                              \
        "journal", .open = journal_open, .measure = journal_measure, .follows = true,              \
                   .who = ROLE_DUTY                                                                \
    }

struct journal *journal_load(const char *state_directory);
void journal_free(struct journal *journal);

/* `caller` may be NULL. `any` is some object of the tree. */
void journal_note(struct object *any, const char *path, const char *event, const char *text,
                  const struct caller *caller);

/* Notes what the caller was not allowed to do, but only so often that nobody can flush the journal
 * that way. */
void journal_note_refusal(struct object *any, const char *path, const char *what,
                          const struct caller *caller);

/* Notes the object's state if that is not the one last noted. */
void journal_note_state(struct object *object);

struct stream *journal_open(struct object *root, const struct file_kind *file,
                            const struct opener *opener, struct error *error);
void journal_measure(struct object *root, struct file_span *extent);
