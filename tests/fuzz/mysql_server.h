/* For the fuzzers of MySQL's parsers: a server that has no tables, and answers no query. */
#pragma once

#include "connectors/mysql/values/charset.h"
#include "tests/fuzz/support.h"

struct client *server_of(unsigned variant);

/* Only those that need no server's table. They stand in for the others. */
struct charsets *server_charsets(void);
