/* What the names in a transform's query stand for, as far as arithmetic cares. Names are not
 * scoped: a stage's column goes before an alias of the same name. */
#pragma once

#include "core/rules/tokens.h"
#include "core/service/job.h"

/* Of two operands, the later in this list decides. */
enum number_kind {
    NUMBER_OTHER,
    NUMBER_DECIMAL,
    NUMBER_FLOAT
};

struct exact_names {
    const struct job *job;
    GHashTable *tables;  /* the name or alias of a stage that the query mentions -> the stage */
    GHashTable *aliases; /* of a result column -> its enum number_kind */
};

void exact_names_init(struct exact_names *names, const struct job *job, const struct stage *stage,
                      const GArray *tokens);
void exact_names_clear(struct exact_names *names);

void exact_names_add(struct exact_names *names, const struct token *alias, enum number_kind kind);
/* `table` may be NULL. */
enum number_kind exact_names_kind(const struct exact_names *names, const struct token *table,
                                  const struct token *column);
enum number_kind exact_field_kind(const struct attribute *field);

/* Whether it is a name, and no word of SQL that may stand beside an expression. */
bool exact_is_name(const struct token *token);

/* Whether a result column of a SELECT ends before it. */
bool exact_ends_item(const struct token *token);
/* The first token of that result column. NULL if there is none, or a * hides its place. */
const struct token *exact_item_at(const struct token *select, unsigned place);
/* The name that a list after WITH, or else an alias, gives to a column of the subquery that `open`
 * begins; or NULL. */
const struct token *exact_column_name(const struct token *open, unsigned place);
