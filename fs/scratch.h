/* The files that `sed -i` and editors make beside a `config`. They live in memory only. */
#pragma once

#include "fs/node.h"

struct scratch {
    struct object *object;
    char *name;
    GString *content;
    bool is_config; /* it was renamed onto `config`, where any further writes belong */
};

/* Fails with an errno, as the next two do. */
int scratch_create(struct filesystem *filesystem, const struct node *directory, const char *name,
                   struct scratch **created);
int scratch_unlink(struct filesystem *filesystem, const struct node *directory, const char *name);
int scratch_rename(struct filesystem *filesystem, const struct node *directory, const char *name,
                   const char *new_name, bool may_replace);

struct scratch *scratch_find(struct filesystem *filesystem, const struct object *object,
                             const char *name);
/* Such a file cannot be read. With a mask, a copy of it would keep the old password unnoticed. */
bool scratch_has_secret(const struct scratch *scratch);
void scratch_ref(struct scratch *scratch);
void scratch_unref(struct scratch *scratch);
