/* Appending JSON, and reading its escapes. Text must already be valid UTF-8, which connectors see
 * to. */
#pragma once

#include "core/base/bytes.h"

/* Appends the text in quotes, escaped. */
void json_put_string(GString *out, struct slice text);
void json_put_text(GString *out, const char *text);
void json_put_number(GString *out, uint64_t number);
void json_put_signed(GString *out, int64_t number);
void json_put_base64(GString *out, struct slice bytes);

/* Takes what follows a backslash, and both halves of a surrogate pair. Sets `overrun` if it is no
 * escape. */
gunichar json_take_escape(struct reader *text);
