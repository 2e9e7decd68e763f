/* The command line, of `cdcfs` and of `mount.cdcfs`. */
#pragma once

#include "core/base/error.h"
#include "fs/node.h"

enum purpose {
    PURPOSE_MOUNT,
    PURPOSE_PRETEND, /* `mount --fake` */
    PURPOSE_CHECK,
    PURPOSE_HELP,
    PURPOSE_VERSION,
};

struct options {
    enum purpose purpose;
    bool stays_in_foreground;
    bool is_mount_helper;
    char *state_directory;
    char *mountpoint;
    char *config_directory; /* or NULL */
    struct fuse_args for_libfuse;
};

extern const char options_usage[];

/* Makes the paths absolute. Clear the options whatever the result. */
int options_parse(struct options *options, int argc, char **argv, struct error *error);
void options_clear(struct options *options);
