/* A config directory as it lies on the disk: objects are declared at the tree's own paths. */
#pragma once

#include "core/tree/object.h"

struct declaration {
    const struct kind *kind;
    char *name;
    char *path; /* in the tree */
    /* Its config. NULL if that cannot be read, or if the directory only holds other objects. */
    GString *text;
    struct error problem; /* with the file, or with the name */
    GPtrArray *children;
};

/* Returns an array of struct declaration, in the order in which they depend on each other. Fails
 * if a directory cannot be listed, since that says nothing about what is gone. */
GPtrArray *declarations_read(const char *directory, struct error *error);
