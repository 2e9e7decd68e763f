#include "core/base/json_unicode.h"

#include "core/base/json.h"

bool json_is_unicode(struct slice json)
{
    struct reader text = reader_of(json);
    const char *escape;

    while ((escape = memchr(text.at, '\\', (size_t)(text.end - text.at))) != NULL) {
        text.at = escape + 1;
        if (!g_unichar_validate(json_take_escape(&text)))
            return false;
    }
    return g_utf8_validate_len(json.data, json.length, NULL);
}
