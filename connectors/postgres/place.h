/* The word for a PostgreSQL database in a trail. It has four hashes: of the system id and the
 * database, which clones of a data directory share; of the channel's slot; and the server's site.
 */
#pragma once

#include "connectors/postgres/resume.h"

/* The prefix of the logical messages that hold a trail. */
#define MARK_PREFIX "cdcfs trail"

int site_fetch(struct link *link, struct site *site, struct error *error);

void postgres_name_place(const struct checkpoint *checkpoint, const char *namespace,
                         GString *trail);
const char *postgres_misses_marks(const struct checkpoint *checkpoint);

/* Whether the word stands for the link's database. Returns 1 or 0, or -1. */
int place_is_here(struct link *link, const char *word, struct error *error);
