/* What a caller may do with a node. The kernel checks nothing, since three roles and an owner do
 * not fit in one mode. A file is checked when it is opened, and not at each read or write. */
#pragma once

#include "fs/node.h"

#include <unistd.h>

struct visitor {
    struct caller caller;
    gid_t gid;
    unsigned roles;
};

struct visitor visitor_of(fuse_req_t request);

/* Those of R_OK, W_OK and X_OK that the visitor has. */
int permission_of(const struct visitor *visitor, const struct node *node);

/* Return 0, or EACCES after a note in the journal. `name` is an entry of the node, or NULL. */
int permission_check(const struct visitor *visitor, const struct node *node, int wanted,
                     const char *deed, const char *name);
int permission_check_admin(const struct visitor *visitor, const struct node *node, const char *deed,
                           const char *name);

/* Sets an owner, a group and a mode that are true for this visitor. */
void permission_describe(const struct visitor *visitor, const struct node *node,
                         struct stat *status);

/* Appends the text of a short file, as this visitor may see it. */
void permission_show(const struct visitor *visitor, const struct node *node, GString *out);

/* `chown`, to which either id may be -1. Returns an errno. */
int permission_give(const struct visitor *visitor, const struct node *node, uid_t uid, gid_t gid);
