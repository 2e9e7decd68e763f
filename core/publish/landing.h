/* Publishes a table that has been read aside: first its rows, then the events that it has missed.
 * That takes turns with the stream, and the table is noted as pending until the last turn. */
#pragma once

#include "core/publish/publication.h"

/* As `struct delivery` has them. */
bool landing_is_possible(const struct worker *worker, const struct applied_table *table);
int landing_go_on(struct worker *worker, struct applied_table *table, struct new_rows *rows,
                  struct error *error);

void landing_free(struct landing *landing);
