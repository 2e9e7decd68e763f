/* A server's collations, and text in their charsets as UTF-8, exactly as that server converts it.
 */
#pragma once

#include "connectors/mysql/client.h"

struct charsets;
struct charset;

struct collation {
    char *name; /* utf8 is spelled utf8mb3 */
    const struct charset *charset;
    unsigned bytes_per_character; /* at most */
    bool is_binary;               /* the charset `binary`: not text at all */
};

/* Asks `client` for what it lacks, when that is first needed. */
struct charsets *charsets_new(struct client *client);
void charsets_free(struct charsets *charsets);

/* The result lasts as long as `charsets`. A charset's name stands for its default collation. */
const struct collation *collation_by_id(struct charsets *charsets, unsigned id,
                                        struct error *error);
const struct collation *collation_by_name(struct charsets *charsets, const char *name,
                                          struct error *error);

/* Returns valid UTF-8: `bytes` themselves, or `scratch`, whose content it replaces. A byte that is
 * no part of any character becomes U+F700 plus its value, so nothing is lost. Never queries. */
struct slice charset_to_utf8(const struct charset *charset, struct slice bytes, GString *scratch);
