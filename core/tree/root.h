/* The tree as a whole: its state directory and the daemon's own settings. */
#pragma once

#include "core/access/roles.h"

struct root {
    struct config *settings; /* cdcfs.conf */
    struct roles roles;
    struct journal *journal;
    struct alarms *alarms;
    struct hook *hook;
    char *config_directory; /* or NULL */
    GHashTable *starts;     /* see core/declare/starts.h */
    int lock_fd;
    guint ticker;
};

/* Locks the state directory, creating it if need be, and loads what is in it.
 * `config_directory`, which holds cdcfs.conf, may be NULL. */
struct object *root_open(const char *state_directory, const char *config_directory,
                         struct error *error);

/* Fails if a mount would refuse the directory's cdcfs.conf. */
int root_check_settings(const char *directory, struct error *error);

/* Starts what should be running. */
void root_start(struct object *root);

/* Takes up the declared objects again. */
void root_reload(struct object *root);

/* Fails all who wait, with ESHUTDOWN for readers, and runs the loop until the workers
 * have ended. */
void root_close(struct object *root);

static inline struct root *root_of(struct object *any)
{
    return object_root(any)->own;
}
