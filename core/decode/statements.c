/* What another tool's statement does to rows, of which no record then tells. These are no parser:
 * a word in a comment or a name may match, which costs a needless gap or stop. */
#include "core/decode/private.h"

static bool matches(struct slice sql, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GError) failure = NULL;

    return sql.length > 0 &&
           (regex == NULL ||
            g_regex_match_full(regex, sql.data, (gssize)sql.length, 0, 0, NULL, &failure) ||
            failure != NULL);
}

bool statement_is(struct slice sql, enum statement_kind kind)
{
    static const char *const patterns[] = {
        [STATEMENT_CASCADES] =
            "\\bREFERENCES\\b.*\\bON\\s+(DELETE|UPDATE)\\s+(CASCADE|SET\\s+(NULL|DEFAULT))\\b",
        [STATEMENT_FILLS_COLUMN] =
            ("\\bADD\\b(?!\\s+(INDEX|KEY|UNIQUE|CONSTRAINT|FOREIGN|CHECK)\\b).*"
             "\\b(DEFAULT\\b(?!\\s+NULL)|NOT\\s+NULL|AUTO_INCREMENT|SERIAL\\b|AS\\s*\\()"),
        [STATEMENT_BRINGS_ROWS] = "\\b(RENAME\\s+(TABLE|TO|AS)|EXCHANGE\\s+PARTITION)\\b",
        [STATEMENT_DROPS_ROWS] = "\\b((DROP|REPLACE)\\s+TABLE|(DROP|TRUNCATE)\\s+PARTITION)\\b",
        [STATEMENT_TRUNCATES] = "^(\\s|/\\*.*?\\*/)*+TRUNCATE\\b",
    };

    return matches(sql, patterns[kind]);
}

GPtrArray *statement_adds_columns(struct slice sql, const struct schema *table)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; i < table->columns->len; i++) {
        const char *name = schema_column(table, i)->name;
        g_autofree char *word = g_regex_escape_string(name, -1);
        g_autofree char *pattern =
            g_strdup_printf("\\bADD\\b\\s*(COLUMN\\b\\s*)?(\\((.*,)?\\s*)?[`\"]?%s[`\"\\s]", word);
        if (matches(sql, pattern))
            g_ptr_array_add(names, g_strdup(name));
    }
    return names;
}
