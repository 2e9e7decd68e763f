/* The files in which a source keeps what must wait before it can enter the log. Each is written
 * once, and travels with the first checkpoint after that. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/error.h"

/* Their names, or NULL. `directory` is the channel's. */
GStrv spools_list(const char *directory, struct error *error);

/* Gives `send` one item after another, which together hold the file. */
int spools_send(const char *directory, const char *name,
                int (*send)(void *data, struct slice item, struct error *error), void *data,
                struct error *error);
/* Takes such an item. The file is there, and durable, after its last. */
int spools_receive(const char *directory, struct slice item, struct error *error);

/* Deletes all others. */
int spools_keep(const char *directory, GStrv names, struct error *error);
