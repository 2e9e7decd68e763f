/* Making a directory ready to be mounted on. */
#pragma once

#include "core/base/error.h"

/* Clears a mount that a killed daemon has left, and refuses one that is alive, or that would hide
 * the state directory. Returns the absolute path, which the caller frees. */
char *mountpoint_prepare(const char *path, const char *state_directory, struct error *error);
