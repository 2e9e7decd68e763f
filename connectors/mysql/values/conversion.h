/* The making of charsets, and of the list of collations that leads to them. */
#pragma once

#include "connectors/mysql/values/charset.h"

/* Converts anything that is meant to be UTF-8. */
extern const struct charset charset_utf8;

/* Asks the server how it converts that charset, unless that is a matter of arithmetic. */
struct charset *charset_load(struct client *client, const char *name, unsigned bytes_per_character,
                             struct error *error);
void charset_free(void *charset);

/* Notes a collation. The server is asked for its list only if one is missed. */
void charsets_add(struct charsets *charsets, unsigned id, const char *name, const char *charset,
                  unsigned bytes_per_character, bool is_default);
