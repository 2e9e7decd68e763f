/* The FUSE operations on files. */
#pragma once

#include "fs/node.h"

void file_add_operations(struct fuse_lowlevel_ops *operations);
