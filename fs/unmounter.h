/* A daemon that has given up root cannot unmount. So it first leaves a process behind that can do
 * that and nothing else, and that ends with the daemon. */
#pragma once

#include "core/base/error.h"

struct unmounter {
    GPid pid; /* 0 if there is none */
    int orders;
};

/* While the daemon can still be root. */
int unmounter_start(struct unmounter *unmounter, const char *mountpoint, struct error *error);

/* Ends the process, which first unmounts if `device`, the mount's /dev/fuse, is still connected.
 * That may be -1. */
void unmounter_finish(struct unmounter *unmounter, int device);
