/* A statement's tokens, one at a time, without its comments. Any bytes are safe. A copy of the
 * struct is a place to come back to. */
#pragma once

#include "connectors/mysql/ddl/statement.h"

enum sql_token_kind {
    SQL_END,
    SQL_WORD,   /* a keyword or a bare name */
    SQL_NAME,   /* in quotes or after a dot, and so no keyword */
    SQL_STRING, /* with its quotes; an introducer is a word of its own */
    SQL_NUMBER,
    SQL_SYMBOL, /* one character */
};

struct tokens {
    const struct statement_text *text;
    enum sql_token_kind kind; /* of the token at hand */
    struct slice token;
    bool is_in_versioned_comment;
    bool has_failed;       /* then there are no more tokens */
    GStringChunk *strings; /* holds all that the functions below return */
};

void tokens_start(struct tokens *tokens, const struct statement_text *text);
void tokens_clear(struct tokens *tokens);

typedef struct tokens tokens_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tokens_t, tokens_clear)

void tokens_next(struct tokens *tokens);
void tokens_fail(struct tokens *tokens);

/* `phrases` is keywords and symbols with blanks between, and with bars between alternatives, of
 * which the first that fits counts: "character set|charset". */
bool tokens_see(const struct tokens *tokens, const char *phrases);
bool tokens_take(struct tokens *tokens, const char *phrases);
void tokens_expect(struct tokens *tokens, const char *phrases);

/* Passes a token, or all up to the matching parenthesis. */
void tokens_skip(struct tokens *tokens);
/* Stops before one of the phrases, outside parentheses, or at the end. */
void tokens_skip_to(struct tokens *tokens, const char *phrases);

bool tokens_see_name(const struct tokens *tokens);

/* These fail at a token of another kind, and then return "" or 0. Text is valid UTF-8. */
const char *tokens_name(struct tokens *tokens);
const char *tokens_string(struct tokens *tokens);
/* A name or a string, in lower case. */
const char *tokens_setting(struct tokens *tokens);
unsigned tokens_number(struct tokens *tokens);
/* In the letter case in which the server keeps them. */
const char *tokens_database(struct tokens *tokens);
struct table_name tokens_table(struct tokens *tokens, const char *default_database);

char *tokens_keep(struct tokens *tokens, char *taken_over);
