/* Mounting, serving, and unmounting. */
#pragma once

#include "fs/node.h"

/* Serves `root` at `mountpoint` until it is unmounted or a signal asks, then closes the root.
 * `arguments` has the options for libfuse. `started_fd`, unless -1, gets a byte and is closed once
 * the mount answers. */
int session_run(struct object *root, const char *mountpoint, struct fuse_args *arguments,
                int started_fd, struct error *error);
