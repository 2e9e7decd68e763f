/* Where one token ends and the next begins. */
#include "connectors/mysql/ddl/tokens.h"

static bool is_word_byte(int byte)
{
    return g_ascii_isalnum(byte) || byte == '_' || byte == '$' || byte >= 0x80;
}

/* -1 past the end. */
static int peek(const struct reader *in, size_t ahead)
{
    return ahead < (size_t)(in->end - in->at) ? (unsigned char)in->at[ahead] : -1;
}

static bool pass(struct reader *in, const char *text)
{
    size_t length = 0;

    for (; text[length] != '\0'; length++) {
        if (peek(in, length) != text[length])
            return false;
    }
    in->at += length;
    return true;
}

static size_t count_digits(const struct reader *in, size_t from)
{
    size_t count = 0;

    while (g_ascii_isdigit(peek(in, from + count)))
        count++;
    return count;
}

/* Only a versioned comment may hold another. */
static void pass_comment(struct reader *in, bool may_nest)
{
    while (!in->overrun && !pass(in, "*/")) {
        if (may_nest && pass(in, "/*"))
            pass_comment(in, false);
        else
            reader_byte(in);
    }
}

/* Takes the version that may open a comment, and tells whether the server runs what follows. */
static bool take_version(struct reader *in, const struct client *server, bool is_for_mariadb)
{
    size_t digits = count_digits(in, 0);
    unsigned long version = 0;

    if (digits < 5)
        return true;
    digits = digits > 5 && (server->is_mariadb || g_ascii_isspace(peek(in, 6))) ? 6 : 5;
    while (digits-- > 0)
        version = version * 10 + (reader_byte(in) - '0');
    /* MariaDB leaves out what is for MySQL 5.7 and later. */
    if (server->is_mariadb && !is_for_mariadb && version >= 50700 && version <= 99999)
        return false;
    return version <= server->version;
}

static void enter_comment(struct tokens *tokens, struct reader *in)
{
    const struct client *server = tokens->text->server;
    bool is_for_mariadb = server->is_mariadb && pass(in, "M!");

    if (!is_for_mariadb && !pass(in, "!"))
        pass_comment(in, false);
    else if (take_version(in, server, is_for_mariadb))
        tokens->is_in_versioned_comment = true;
    else
        pass_comment(in, true);
}

static bool starts_line_comment(const struct reader *in)
{
    return peek(in, 0) == '#' ||
           (peek(in, 0) == '-' && peek(in, 1) == '-' && (peek(in, 2) <= ' ' || peek(in, 2) == 127));
}

static void pass_blanks(struct tokens *tokens, struct reader *in)
{
    while (reader_has_more(in)) {
        if (g_ascii_isspace(*in->at) || *in->at == '\v') {
            in->at++;
        } else if (starts_line_comment(in)) {
            while (reader_has_more(in) && *in->at != '\n')
                in->at++;
        } else if (pass(in, "/*")) {
            enter_comment(tokens, in);
        } else if (tokens->is_in_versioned_comment && pass(in, "*/")) {
            tokens->is_in_versioned_comment = false;
        } else {
            return;
        }
    }
}

static void pass_quoted(struct reader *in, bool has_escapes)
{
    unsigned quote = reader_byte(in);

    while (!in->overrun) {
        unsigned byte = reader_byte(in);
        if (byte == quote && peek(in, 0) != (int)quote)
            return;
        if (byte == quote || (byte == '\\' && has_escapes))
            reader_byte(in);
    }
}

/* 0 if no number starts here. Names may start with digits. */
static size_t measure_number(const struct reader *in)
{
    size_t whole = count_digits(in, 0);
    size_t length = whole;

    if (peek(in, length) == '.')
        length += 1 + count_digits(in, length + 1);
    if (whole == 0 && length <= 1)
        return 0;
    if (peek(in, length) == 'e' || peek(in, length) == 'E') {
        size_t mark = peek(in, length + 1) == '-' || peek(in, length + 1) == '+' ? 2 : 1;
        size_t exponent = count_digits(in, length + mark);
        length += exponent > 0 ? mark + exponent : 0;
    }
    return length == whole && is_word_byte(peek(in, length)) ? 0 : length;
}

/* `tokens` is still at the token before. */
static enum sql_token_kind pass_token(const struct tokens *tokens, struct reader *in)
{
    bool is_joined = tokens->kind != SQL_END && in->at == tokens->token.data + tokens->token.length;
    bool follows_dot = is_joined && tokens->kind == SQL_SYMBOL && *tokens->token.data == '.';
    int first = peek(in, 0);
    bool is_qualifier = first == '.' && is_joined && tokens_see_name(tokens);
    size_t number = follows_dot || is_qualifier ? 0 : measure_number(in);

    if (first < 0)
        return SQL_END;
    if (first == '`' || (first == '"' && tokens->text->has_ansi_quotes)) {
        pass_quoted(in, false);
        return SQL_NAME;
    }
    if (first == '\'' || first == '"') {
        pass_quoted(in, tokens->text->has_backslash_escapes);
        return SQL_STRING;
    }
    if (number > 0 || !is_word_byte(first)) {
        in->at += MAX(number, 1);
        return number > 0 ? SQL_NUMBER : SQL_SYMBOL;
    }
    while (is_word_byte(peek(in, 0)))
        in->at++;
    return follows_dot || peek(in, 0) == '.' ? SQL_NAME : SQL_WORD;
}

void tokens_next(struct tokens *tokens)
{
    struct reader in = reader_of(tokens->text->sql);

    if (tokens->has_failed)
        return;
    if (tokens->token.data != NULL)
        in.at = tokens->token.data + tokens->token.length;
    pass_blanks(tokens, &in);

    const char *start = in.at;
    tokens->kind = pass_token(tokens, &in);
    tokens->token = (struct slice){start, (size_t)(in.at - start)};
    if (in.overrun)
        tokens_fail(tokens);
}
