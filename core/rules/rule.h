/* One rule as it was written, before any schema is known. */
#pragma once

#include "core/base/error.h"
#include "core/model/type.h"

enum {
    TAG_CHARACTERS = 64
};

enum rule_kind {
    RULE_RENAME_TABLE,
    RULE_RENAME_COLUMN,
    RULE_WHERE,
    RULE_SET,
    RULE_OMIT,
    RULE_TAG, /* of every table; its column is `new_name` */
};

/* What its kind has no use for is NULL. */
struct rule {
    enum rule_kind kind;
    char *label;     /* for messages: the line, in backquotes */
    char *namespace; /* a glob, or NULL for any */
    char *table;     /* a glob */
    char *column;

    char *new_namespace; /* NULL if it stays */
    char *new_name;

    char *sql;
    const char *type_name; /* NULL if a `set` states none */
    enum value_type type;

    char *value; /* of a tag, as canonical text */
};

/* `key` is one of RULE_KEYS, or `tag`. Fails with EINVAL. */
struct rule *rule_parse(const char *key, const char *text, struct error *error);
/* Wraps the error in the rule's label, which is private: a rule may hold a row's values. */
int rule_blame(const struct rule *rule, struct error *error);
void rule_free(void *rule);

/* Whether its table has a wildcard. */
bool rule_is_glob(const struct rule *rule);
bool rule_matches(const struct rule *rule, const char *namespace, const char *name);

/* What one part of a table's name becomes, which `glob` has matched. The caller frees it. */
char *rule_rename(const char *name, const char *glob, const char *new_name);
