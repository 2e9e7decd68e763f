/* Views that take no lock. MariaDB tells the place of one; MySQL's is known only if it is opened at
 * a moment when no commit is under way. */
#pragma once

#include "connectors/mysql/source/view.h"

/* Starts the reader's transaction, whose savepoint `unlocked` precedes every lock. */
#define VIEW_BEGIN_SQL "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY; SAVEPOINT unlocked"

/* Tries for about a second. Returns 1 if the view is open, and has its place; 0; or -1. */
int free_view_open(struct view *view, struct error *error);
