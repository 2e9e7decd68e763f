#include "connectors/mysql/ddl/tokens.h"

enum {
    LONGEST_NAME = 1024 /* in bytes; more than any server takes */
};

void tokens_start(struct tokens *tokens, const struct statement_text *text)
{
    *tokens = (struct tokens){.text = text, .strings = g_string_chunk_new(256)};
    tokens_next(tokens);
}

void tokens_clear(struct tokens *tokens)
{
    g_clear_pointer(&tokens->strings, g_string_chunk_free);
}

void tokens_fail(struct tokens *tokens)
{
    tokens->has_failed = true;
    tokens->kind = SQL_END;
}

static bool is_at(const struct tokens *tokens, const char *word, size_t length)
{
    return (tokens->kind == SQL_WORD || tokens->kind == SQL_SYMBOL) &&
           tokens->token.length == length &&
           g_ascii_strncasecmp(tokens->token.data, word, length) == 0;
}

static bool take_phrase(struct tokens *tokens, const char *phrase)
{
    struct tokens ahead = *tokens;

    do {
        size_t length = strcspn(phrase, " |");
        if (!is_at(&ahead, phrase, length))
            return false;
        tokens_next(&ahead);
        phrase += length;
    } while (*phrase++ == ' ');
    *tokens = ahead;
    return true;
}

bool tokens_take(struct tokens *tokens, const char *phrases)
{
    if (tokens->kind != SQL_WORD && tokens->kind != SQL_SYMBOL)
        return false;
    while (!take_phrase(tokens, phrases)) {
        phrases = strchr(phrases, '|');
        if (phrases == NULL)
            return false;
        phrases++;
    }
    return true;
}

bool tokens_see(const struct tokens *tokens, const char *phrases)
{
    struct tokens ahead = *tokens;

    return tokens_take(&ahead, phrases);
}

void tokens_expect(struct tokens *tokens, const char *phrases)
{
    if (!tokens_take(tokens, phrases))
        tokens_fail(tokens);
}

void tokens_skip(struct tokens *tokens)
{
    size_t depth = 0;

    do {
        if (tokens->kind == SQL_END)
            tokens_fail(tokens);
        else if (is_at(tokens, "(", 1))
            depth++;
        else if (depth > 0 && is_at(tokens, ")", 1))
            depth--;
        tokens_next(tokens);
    } while (depth > 0 && !tokens->has_failed);
}

void tokens_skip_to(struct tokens *tokens, const char *phrases)
{
    while (tokens->kind != SQL_END && !tokens_see(tokens, phrases))
        tokens_skip(tokens);
}

bool tokens_see_name(const struct tokens *tokens)
{
    return tokens->kind == SQL_WORD || tokens->kind == SQL_NAME;
}

char *tokens_keep(struct tokens *tokens, char *taken_over)
{
    char *kept = g_string_chunk_insert_const(tokens->strings, taken_over);

    g_free(taken_over);
    return kept;
}

static void put_escaped(GString *out, char letter)
{
    static const char letters[] = "0bnrtZ";
    static const char meanings[] = "\0\b\n\r\t\032";
    const char *found = memchr(letters, letter, sizeof(letters) - 1);

    if (letter == '%' || letter == '_')
        bytes_put_byte(out, '\\');
    bytes_put_byte(out, found != NULL ? meanings[found - letters] : letter);
}

static void put_unquoted(GString *out, struct slice quoted, bool has_escapes)
{
    for (size_t i = 1; i + 1 < quoted.length; i++) {
        if (has_escapes && quoted.data[i] == '\\') {
            put_escaped(out, quoted.data[++i]);
        } else {
            bytes_put_byte(out, quoted.data[i]);
            i += quoted.data[i] == quoted.data[0];
        }
    }
}

static const char *take_content(struct tokens *tokens, bool is_expected)
{
    g_autoptr(GString) content = g_string_new(NULL);
    struct slice token = tokens->token;

    if (!is_expected)
        tokens_fail(tokens);
    else if (tokens->kind == SQL_STRING)
        put_unquoted(content, token, tokens->text->has_backslash_escapes);
    else if (*token.data == '`' || *token.data == '"')
        put_unquoted(content, token, false);
    else
        bytes_put(content, token.data, token.length);
    tokens_next(tokens);
    return tokens_keep(tokens, g_utf8_make_valid(content->str, -1));
}

const char *tokens_name(struct tokens *tokens)
{
    return take_content(tokens, tokens_see_name(tokens) && tokens->token.length <= LONGEST_NAME);
}

const char *tokens_string(struct tokens *tokens)
{
    return take_content(tokens, tokens->kind == SQL_STRING);
}

const char *tokens_setting(struct tokens *tokens)
{
    const char *setting = tokens->kind == SQL_STRING ? tokens_string(tokens) : tokens_name(tokens);

    return tokens_keep(tokens, g_utf8_strdown(setting, -1));
}

unsigned tokens_number(struct tokens *tokens)
{
    const char *digits = take_content(tokens, tokens->kind == SQL_NUMBER);
    guint64 number = 0;

    if (!g_ascii_string_to_unsigned(digits, 10, 0, G_MAXUINT, &number, NULL))
        tokens_fail(tokens);
    return (unsigned)number;
}

static char *fold(struct tokens *tokens, const char *name)
{
    char *valid = tokens_keep(tokens, g_utf8_make_valid(name, -1));

    if (!tokens->text->server->folds_names)
        return valid;
    return tokens_keep(tokens, g_utf8_strdown(valid, -1));
}

const char *tokens_database(struct tokens *tokens)
{
    return fold(tokens, tokens_name(tokens));
}

struct table_name tokens_table(struct tokens *tokens, const char *default_database)
{
    bool has_leading_dot = tokens_take(tokens, ".");
    char *first = fold(tokens, tokens_name(tokens));

    if (has_leading_dot || tokens_see(tokens, ". *") || !tokens_take(tokens, "."))
        return (struct table_name){fold(tokens, default_database), first};
    return (struct table_name){first, fold(tokens, tokens_name(tokens))};
}
