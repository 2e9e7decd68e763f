#pragma once

#include "core/base/bytes.h"

/* Whether JSON is in UTF-8, and escapes only whole characters. yajl would pass bad UTF-8, and make
 * a question mark of half a surrogate pair. */
bool json_is_unicode(struct slice json);
