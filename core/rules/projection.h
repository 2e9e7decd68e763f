/* An applier's rules, and what they make of a source's table and its rows on the way to the target.
 * The copy and the stream go through the same projection. */
#pragma once

#include "core/engine/connector.h"
#include "core/model/event.h"

#define RULE_KEYS                                                                                  \
    {"rename", CONFIG_LINES, .fallback = ""}, {"where", CONFIG_LINES, .fallback = ""},             \
        {"set", CONFIG_LINES, .fallback = ""},                                                     \
    {                                                                                              \
        "omit", CONFIG_LINES, .fallback = ""                                                       \
    }

struct rules;

/* Parses the rules in an applier's config. Fails with EINVAL, quoting the rule. They and their
 * projections are for one thread at a time. */
struct rules *rules_new(const struct config *applier, const struct config *source,
                        const struct config *target, struct error *error);
void rules_free(struct rules *rules);

/* Fails on a rule that names a table or a column which is not among `schemas`, and so would
 * quietly do nothing. */
int rules_check_tables(const struct rules *rules, const GPtrArray *schemas, struct error *error);

/* Where a source's table goes. The caller frees both names. */
void rules_name_table(const struct rules *rules, const char *namespace, const char *name,
                      char **target_namespace, char **target_name);

enum {
    PASSES_TENTATIVELY = 2
};

struct projection {
    struct schema *from;
    struct schema *to; /* as core/engine/target.h describes it */
    bool is_verbatim;  /* every row passes as it is */
    /* The column in `to` that tells this source's rows from others', and its value. */
    bool has_tag;
    size_t tag_column;
    struct slice tag;
    bool filters; /* some rows may not pass */
};

/* Whether that is its tag. One without data stands for none. */
static inline bool projection_has_tag(const struct projection *projection, struct slice tag)
{
    return projection->has_tag ? tag.data != NULL && slice_equal(tag, projection->tag)
                               : tag.data == NULL;
}

/* Fails with ERROR_CONFLICT on a rule that does not fit the schema. */
struct projection *projection_new(struct rules *rules, const struct schema *from,
                                  struct error *error);
void projection_free(struct projection *projection);

/* These return 1 and a result that lasts until the next call; 0 if nothing passes; or -1, with
 * ERROR_CONFLICT and the row's name. */
int projection_row(struct projection *projection, struct slice row, struct slice *projected,
                   struct error *error);
/* Takes an insert, an update or a delete. In the old row of a table with a key, a column that a
 * rule sets is absent unless it is of the key.
 *
 * Gives PASSES_TENTATIVELY in place of 1 if a `where` needs more of the old row than the source
 * sent. The result is then the update or delete that is right if the target has the row. */
int projection_change(struct projection *projection, const struct change *change,
                      struct change *projected, struct error *error);

/* Whether a rule sets that column of `to` by the clock or by chance. */
bool projection_is_volatile(const struct projection *projection, size_t column);

/* The place in `to` of the source's column, if it arrives unchanged and no rule reads it; or -1. */
int projection_plain_column(const struct projection *projection, const char *name);
