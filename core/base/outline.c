#include "core/base/outline.h"

#include <string.h>

static void clear_line(void *data)
{
    struct outline_line *line = data;

    g_string_free(line->text, TRUE);
    g_string_free(line->sequel, TRUE);
}

/* No-break spaces come with pasted text. They count as blanks up to where a value may start. */
static char *with_plain_blanks(char *line)
{
    bool is_in_value = false;
    char *to = line;

    for (const char *at = line, *equals = NULL; *at != '\0'; at++) {
        bool is_no_break = !is_in_value && at[0] == '\xc2' && at[1] == '\xa0';
        is_in_value |= *at == '\'' || *at == '"' || (equals != NULL && !is_no_break && *at != ' ');
        equals = *at == '=' ? at : equals;
        at += is_no_break;
        *to++ = (char)(is_no_break ? ' ' : *at);
    }
    *to = '\0';
    return line;
}

GArray *outline_split(const char *text)
{
    g_auto(GStrv) lines =
        g_regex_split_simple("\r\n|\r|\n", text + (g_str_has_prefix(text, "\uFEFF") ? 3 : 0), 0, 0);
    GArray *outline = g_array_new(FALSE, FALSE, sizeof(struct outline_line));
    GString *sequel = NULL;
    size_t margin = 0;

    g_array_set_clear_func(outline, clear_line);
    for (int i = 0; lines[i] != NULL; i++) {
        size_t indent = strspn(with_plain_blanks(lines[i]), " \t");
        const char *line = g_strstrip(lines[i]);
        if (*line == '\0' || *line == ';' || *line == '#')
            continue;
        if (sequel != NULL && indent > margin) {
            g_string_append_printf(sequel, "\n%s", line);
            continue;
        }

        struct outline_line next = {i + 1, g_string_new(line), g_string_new(NULL)};
        g_array_append_val(outline, next);
        sequel = *line != '[' ? next.sequel : NULL;
        margin = indent;
    }
    return outline;
}
