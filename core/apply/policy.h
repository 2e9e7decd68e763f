/* `on_conflict`: whether a change conflicts with the target's row, and which of the two wins. */
#pragma once

#include "core/apply/worker.h"

enum policy_kind {
    POLICY_STOP,
    POLICY_OVERWRITE,
    POLICY_IGNORE,
    POLICY_NEWER,
};

struct policy {
    enum policy_kind kind;
    char *column;      /* of `newer`; else NULL */
    uint64_t *applied; /* hashes of some rows that `newer` has lately let through */
    GString *scratch[2];
};

enum conflict {
    CONFLICT_NONE,
    CONFLICT_EXISTS,  /* the key that it would add */
    CONFLICT_MISSING, /* the row that it is about */
    CONFLICT_OLDER,   /* than the target's row */
};

enum action {
    ACTION_APPLY,
    ACTION_IGNORE,
    ACTION_STOP,
    ACTION_SKIP,
};

struct verdict {
    enum conflict conflict;
    enum action action;
};

/* Fails with EINVAL. Clear the policy whatever the result. */
int policy_parse(struct policy *policy, const char *text, struct error *error);
void policy_clear(struct policy *policy);

/* Fails with ERROR_CONFLICT if the projected schema has no column for `newer` to go by. */
int policy_check(const struct policy *policy, const struct schema *schema, struct error *error);

/* `row` is the target's under the key that the change is about, and has NULL data if there is none.
 * `is_in_ring` says that the target's changes are known to go to the source as well. */
struct verdict policy_judge(struct policy *policy, const struct change *change, struct slice row,
                            bool is_in_ring);
/* Tells it that the target's row will be this one of the source's. */
void policy_note_applied(struct policy *policy, const struct schema *schema, struct slice row);
