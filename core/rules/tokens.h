/* The tokens of an expression in SQLite's SQL, and how they nest. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/error.h"

enum token_kind {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_QUOTED_NAME,
    TOKEN_STRING, /* or a blob */
    TOKEN_NUMBER,
    TOKEN_SYMBOL,
};

struct token {
    enum token_kind kind;
    struct slice text;
    const struct token *parent; /* the ( or CASE that it is in, or closes; or NULL */
    const struct token *closer; /* of a ( or a CASE; else NULL */
};

/* The first and the last are of TOKEN_END, so every other has two neighbours. They borrow from
 * `sql`. Fails with EINVAL on what no single expression has, such as ; or an unmatched ). */
GArray *tokens_split(const char *sql, struct error *error);
/* The same for a whole query, where ; and the marks of parameters are symbols like any other. */
GArray *tokens_split_query(const char *sql, struct error *error);

static inline const struct token *tokens_first(const GArray *tokens)
{
    return &g_array_index(tokens, struct token, 1);
}

/* Whether it is spelt as one of `choices`, which are separated by blanks, in any letter case. */
bool token_is(const struct token *token, const char *choices);

/* The name that a word or a quoted name stands for, else NULL. The caller frees it. */
char *token_name(const struct token *token);

/* Whether a word or a quoted name of `sql` is `name`, in any letter case. Takes any dialect. */
bool tokens_mention(const char *sql, const char *name);
