/* The parameters with which libpq is asked to connect. */
#pragma once

#include "connectors/postgres/link.h"

/* Starts to connect, unless the URL asks for what this connection may not. */
PGconn *options_start_connecting(const struct config *connection, enum link_kind kind,
                                 struct error *error);
