/* The FUSE operations on names and directories. */
#pragma once

#include "fs/node.h"

void directory_add_operations(struct fuse_lowlevel_ops *operations);
