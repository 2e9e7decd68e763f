/* The files of the databases that this process has open. SQLite goes on writing to a file that has
 * been deleted, and replays a leftover WAL into whatever file takes its name. */
#pragma once

#include "core/base/task.h"

struct lite_file;

/* Call before SQLite opens the path. Creates an empty file for its owner alone, if there is none.
 */
struct lite_file *lite_file_open(const char *path, struct error *error);
/* Call once SQLite has the WAL open. */
void lite_file_note_wal(struct lite_file *file);
/* Removes the WAL of a file that has moved, so checkpoint it first. */
void lite_file_close(struct lite_file *file);

/* Whether the path, or the WAL's, no longer leads to what was opened. */
bool lite_file_has_moved(const struct lite_file *file);

/* SQLite's lock has no queue, so a busy writer would starve the others. */
void lite_file_set_waiting(struct lite_file *file, bool is_waiting);
bool lite_file_is_awaited(const struct lite_file *file);
