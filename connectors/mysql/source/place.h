/* The word for a database of a MySQL server in a trail. */
#pragma once

#include "core/engine/connector.h"

/* `identity` is the server's, as a client has it. */
void server_put_place(const char *identity, const char *database, GString *trail);

void server_name_place(const struct checkpoint *checkpoint, const char *namespace, GString *trail);
const char *server_misses_marks(const struct checkpoint *checkpoint);
