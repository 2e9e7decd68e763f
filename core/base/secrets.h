/* Hiding the passwords in config text, and putting them back when the text returns. */
#pragma once

#include <stdbool.h>

#define SECRET_MASK "********"

/* The text with each password replaced by the mask. The caller frees it. */
char *secrets_mask(const char *text);

/* Whether the text holds a password other than the mask. */
bool secrets_present(const char *text);

/* The text with each mask replaced by the password at the same place in `stored`. Masks stay if
 * the two name different hosts, so that an edit cannot send a password to a new server.
 * The caller frees the result. */
char *secrets_restore(const char *text, const char *stored);
