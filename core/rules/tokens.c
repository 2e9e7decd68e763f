#include "core/rules/tokens.h"

static bool is_in_word(char byte)
{
    return g_ascii_isalnum(byte) || byte == '_' || byte == '$' || (byte & 0x80) != 0;
}

static const char *skip_blanks_and_comments(const char *at)
{
    for (;;) {
        const char *end;
        if (g_ascii_isspace(*at))
            at++;
        else if (g_str_has_prefix(at, "--"))
            at = strchrnul(at, '\n');
        else if (g_str_has_prefix(at, "/*") && (end = strstr(at + 2, "*/")) != NULL)
            at = end + 2;
        else
            return at;
    }
}

/* Returns NULL if the quote is not closed. */
static const char *skip_quoted(const char *at)
{
    char quote = (char)(*at == '[' ? ']' : *at);

    while ((at = strchr(at + 1, quote)) != NULL) {
        if (*++at != quote || quote == ']')
            return at;
    }
    return NULL;
}

static const char *skip_number(const char *at)
{
    bool is_hex = g_ascii_strncasecmp(at, "0x", 2) == 0;

    while (is_in_word(*at) || *at == '.' ||
           (!is_hex && (*at == '+' || *at == '-') && g_ascii_tolower(at[-1]) == 'e'))
        at++;
    return at;
}

static const char *skip_symbol(const char *at)
{
    static const char *const long_ones[] = {"->>", "->", "||", "<=", ">=", "<>",
                                            "<<",  ">>", "==", "!=", "/*"};

    for (size_t i = 0; i < G_N_ELEMENTS(long_ones); i++) {
        if (g_str_has_prefix(at, long_ones[i]))
            return at + strlen(long_ones[i]);
    }
    return at + 1;
}

/* A quote that is not closed is a symbol. */
static struct token scan(const char *from)
{
    const char *at = skip_blanks_and_comments(from);
    const char *quote = g_ascii_tolower(*at) == 'x' && at[1] == '\'' ? at + 1 : at;
    const char *end = at;
    enum token_kind kind;

    if (*at == '\0') {
        kind = TOKEN_END;
    } else if (strchr("'\"`[", *quote) != NULL && skip_quoted(quote) != NULL) {
        kind = *quote == '\'' ? TOKEN_STRING : TOKEN_QUOTED_NAME;
        end = skip_quoted(quote);
    } else if (g_ascii_isdigit(*at) || (*at == '.' && g_ascii_isdigit(at[1]))) {
        kind = TOKEN_NUMBER;
        end = skip_number(at);
    } else if (is_in_word(*at) && *at != '$') {
        kind = TOKEN_WORD;
        while (is_in_word(*end))
            end++;
    } else {
        kind = TOKEN_SYMBOL;
        end = skip_symbol(at);
    }
    return (struct token){kind, .text = {at, (size_t)(end - at)}};
}

static struct token scan_after(const struct token *token)
{
    return scan(token->text.data + token->text.length);
}

bool token_is(const struct token *token, const char *choices)
{
    while (*choices != '\0') {
        size_t length = strcspn(choices, " ");
        if (length == token->text.length &&
            g_ascii_strncasecmp(choices, token->text.data, length) == 0)
            return true;
        choices += length + (choices[length] == ' ');
    }
    return false;
}

static int check_symbol(const struct token *token, bool is_query, struct error *error)
{
    char symbol = *token->text.data;

    if (token_is(token, "' \" ` [ /*")) {
        error_set(error, EINVAL, "a %.*s is not closed", (int)token->text.length, token->text.data);
        return error_hint(error, "close it; inside quotes, a quote is written twice");
    }
    if (is_query || !token_is(token, "; # ? : @ $"))
        return 0;
    error_set(error, EINVAL, "an expression has no %c", symbol);
    return error_hint(error, symbol == ':' ? "for a cast, write CAST(value AS type)"
                                           : "write one expression, without parameters; a comment "
                                             "after it starts with --");
}

static int refuse_nesting(const char *found, const char *lacking, struct error *error)
{
    error_set(error, EINVAL, "a %s has no %s", found, lacking);
    return error_hint(error, "write one whole expression");
}

/* END may also be a column's name. */
static int nest(struct token *token, bool is_query, struct error *error)
{
    struct token *open = NULL;

    for (; token->kind != TOKEN_END; token++) {
        bool is_in_case = open != NULL && token_is(open, "case");
        if (check_symbol(token, is_query, error) != 0)
            return -1;
        token->parent = open;
        if (token_is(token, "( case")) {
            open = token;
        } else if (open != NULL && token_is(token, is_in_case ? "end" : ")")) {
            open->closer = token;
            open = (struct token *)open->parent;
        } else if (token_is(token, ")")) {
            return is_in_case ? refuse_nesting("CASE", "END", error)
                              : refuse_nesting(")", "(", error);
        }
    }
    if (open == NULL)
        return 0;
    return token_is(open, "(") ? refuse_nesting("(", ")", error)
                               : refuse_nesting("CASE", "END", error);
}

static GArray *split(const char *sql, bool is_query, struct error *error)
{
    g_autoptr(GArray) tokens = g_array_new(FALSE, FALSE, sizeof(struct token));
    struct token token = {TOKEN_END, .text = {sql, 0}};

    g_array_append_val(tokens, token);
    do {
        token = scan_after(&token);
        g_array_append_val(tokens, token);
    } while (token.kind != TOKEN_END);
    if (nest(&g_array_index(tokens, struct token, 1), is_query, error) != 0)
        return NULL;
    return g_steal_pointer(&tokens);
}

GArray *tokens_split(const char *sql, struct error *error)
{
    return split(sql, false, error);
}

GArray *tokens_split_query(const char *sql, struct error *error)
{
    return split(sql, true, error);
}

char *token_name(const struct token *token)
{
    const char *text = token->text.data;

    if (token->kind != TOKEN_QUOTED_NAME)
        return token->kind == TOKEN_WORD ? g_strndup(text, token->text.length) : NULL;

    GString *name = g_string_new(NULL);
    for (size_t i = 1; i + 1 < token->text.length; i++) {
        bytes_put_byte(name, text[i]);
        i += text[i] == *text && *text != '[';
    }
    return g_string_free(name, FALSE);
}

bool tokens_mention(const char *sql, const char *name)
{
    for (struct token token = scan(sql); token.kind != TOKEN_END; token = scan_after(&token)) {
        g_autofree char *found = token_name(&token);
        if (found != NULL && g_ascii_strcasecmp(found, name) == 0)
            return true;
    }
    return false;
}
