#include "core/engine/query_text.h"

enum {
    USUAL_VALUE = 16 << 10
};

struct translation {
    const struct query_syntax *syntax;
    GString *out;
    GPtrArray *names;
    GArray *uses;
    int brackets; /* that are open */
};

static bool is_name_character(char character)
{
    return g_ascii_isalnum(character) || character == '_' || (character & 0x80) != 0;
}

static const char *skip_name(const char *at)
{
    while (is_name_character(*at))
        at++;
    return at;
}

/* What is left open runs to the end, where the server refuses it. */
static const char *skip_past(const char *at, struct slice end)
{
    const char *found = memmem(at, strlen(at), end.data, end.length);

    return found != NULL ? found + end.length : strchr(at, '\0');
}

static const char *skip_quoted(const char *at, bool has_backslashes)
{
    char quote = *at++;

    for (; *at != '\0' && (*at != quote || at[1] == quote); at++)
        at += *at == quote || (has_backslashes && *at == '\\' && at[1] != '\0');
    return at + (*at != '\0');
}

static const char *skip_block_comment(const char *at, bool nests)
{
    int depth = 1;

    for (at += 2; depth > 0 && *at != '\0'; at++) {
        int change = at[0] == '*' && at[1] == '/' ? -1 : nests && at[0] == '/' && at[1] == '*';
        depth += change;
        at += change != 0;
    }
    return at;
}

/* Passes one blank or comment, if that is next. */
static const char *skip_space(const struct query_syntax *syntax, const char *at)
{
    if (at[0] == '/' && at[1] == '*')
        return skip_block_comment(at, syntax->has_dollar_quotes);
    if ((at[0] == '-' && at[1] == '-' && (!syntax->has_backslashes || (guchar)at[2] <= ' ')) ||
        (at[0] == '#' && syntax->has_backslashes))
        return strchrnul(at, '\n');
    return at + g_ascii_isspace(*at);
}

static const char *skip_spaces_and(const struct query_syntax *syntax, const char *at, char also)
{
    for (const char *next; (next = *at == also ? at + 1 : skip_space(syntax, at)) > at;)
        at = next;
    return at;
}

static const char *skip_token(const struct query_syntax *syntax, const char *at)
{
    const char *end = skip_space(syntax, at);

    if (end > at)
        return end;
    if (*at == '\'' || *at == '"' || (*at == '`' && syntax->has_backticks))
        return skip_quoted(at, syntax->has_backslashes && *at != '`');
    if (*at == '[' && syntax->has_bracketed_names)
        return skip_past(at, slice_of_text("]"));
    if (syntax->has_dollar_quotes && g_ascii_toupper(*at) == 'E' && at[1] == '\'')
        return skip_quoted(at + 1, true);
    if (syntax->has_dollar_quotes && *at == '$' && !g_ascii_isdigit(at[1]) &&
        *(end = skip_name(at + 1)) == '$')
        return skip_past(end + 1, (struct slice){at, (size_t)(end + 1 - at)});
    if (!is_name_character(*at))
        return at + (at[0] == ':' && at[1] == ':' ? 2 : 1);
    end = skip_name(at);
    while (*end == '$')
        end = skip_name(end + 1);
    return end;
}

/* In a subscript, a colon straight after an operand makes a slice. */
static bool starts_parameter(const struct translation *translation, const char *at)
{
    return at[0] == ':' && (is_name_character(at[1]) || at[1] == '"') &&
           !(translation->brackets > 0 && (is_name_character(at[-1]) || strchr(")]\"", at[-1])));
}

/* `at` is after the colon. */
static const char *take_parameter(struct translation *translation, const char *at)
{
    bool is_quoted = *at == '"';
    const char *end = is_quoted ? skip_quoted(at, false) : skip_name(at);
    g_autoptr(GString) name = g_string_new(NULL);
    guint place = translation->names->len;

    for (at += is_quoted; at < end - is_quoted; at += *at == '"' ? 2 : 1)
        g_string_append_c(name, *at);
    if (!g_ptr_array_find_with_equal_func(translation->names, name->str, g_str_equal, &place))
        g_ptr_array_add(translation->names, g_strdup(name->str));
    if (translation->uses != NULL)
        g_array_append_val(translation->uses, place);
    g_string_append_printf(translation->out, " %s", translation->syntax->marker);
    if (translation->syntax->is_numbered)
        g_string_append_printf(translation->out, "%u", place + 1);
    g_string_append_c(translation->out, ' ');
    return end;
}

static int refuse(const char *message, const char *hint, struct error *error)
{
    error_set(error, EINVAL, "%s", message);
    error_hint(error, "%s", hint);
    return error_as_conflict(error);
}

int query_refuse_writing(struct error *error)
{
    return refuse("a query may only read",
                  "write a SELECT that changes and locks nothing; a sink writes rows", error);
}

static bool starts_as_query(const struct query_syntax *syntax, const char *sql)
{
    static const char *const starts[] = {"select", "with", "values", "table", NULL};
    const char *at = skip_spaces_and(syntax, sql, '(');
    g_autofree char *word = g_ascii_strdown(at, skip_name(at) - at);

    return g_strv_contains(starts, word);
}

static int translate(struct translation *translation, const char *at, struct error *error)
{
    const struct query_syntax *syntax = translation->syntax;

    if (!starts_as_query(syntax, at))
        return query_refuse_writing(error);
    while (*at != '\0' && *at != ';') {
        if (starts_parameter(translation, at)) {
            at = take_parameter(translation, at + 1);
            continue;
        }

        const char *end = skip_token(syntax, at);
        if (end == at + 1 && strchr(syntax->markers, *at) != NULL)
            return refuse("the query has a parameter without a :name",
                          "write each parameter as :name", error);
        if (end == at + 1)
            translation->brackets += (*at == '[') - (*at == ']');
        bytes_put(translation->out, at, (size_t)(end - at));
        at = end;
    }
    if (*skip_spaces_and(syntax, at, ';') != '\0')
        return refuse("the query has more than one statement", "give each a stage", error);
    return 0;
}

char *query_translate(const struct query_syntax *syntax, const char *sql, GStrv *parameters,
                      GArray *uses, struct error *error)
{
    struct translation translation = {syntax, g_string_new(NULL), g_ptr_array_new(), uses, 0};
    int result = translate(&translation, sql, error);

    g_ptr_array_add(translation.names, NULL);
    *parameters = (GStrv)g_ptr_array_free(translation.names, FALSE);
    return g_string_free(translation.out, result != 0);
}

void query_hide_values(struct error *error)
{
    g_autoptr(GRegex) values = g_regex_new("\\B[\"'](.*[\"']|.*)|(?<=: ).*|-?\\b\\d[\\w.]*",
                                           G_REGEX_DOTALL | G_REGEX_RAW, 0, NULL);
    g_autofree char *rest = g_regex_replace_literal(values, error->message, -1, 0, "...", 0, NULL);

    g_strlcpy(error->message, rest != NULL ? rest : "it has failed", sizeof error->message);
}

int query_refuse_value(const struct query *query, size_t parameter, const char *flaw,
                       struct error *error)
{
    error_set(error, EINVAL, "the parameter :%s has %s", query->parameters[parameter], flaw);
    error_hint(error, "give it another value, or cast it in the query");
    return error_as_conflict(error);
}

struct query_row query_row_new(size_t width)
{
    struct query_row row = {g_new0(struct datum, width), g_new(GString *, width), width};

    for (size_t i = 0; i < width; i++)
        row.texts[i] = g_string_new(NULL);
    return row;
}

void query_row_trim(struct query_row *row)
{
    for (size_t i = 0; i < row->width; i++)
        bytes_reset(&row->texts[i], USUAL_VALUE);
}

void query_row_clear(struct query_row *row)
{
    for (size_t i = 0; i < row->width; i++)
        g_string_free(row->texts[i], TRUE);
    g_free(row->texts);
    g_free(row->values);
}

void query_release(struct query *query)
{
    g_strfreev(query->parameters);
    g_clear_pointer(&query->columns, schema_unref);
}
