/* Tying FUSE's requests and handles to ours. */
#pragma once

#include "core/watch/journal.h"
#include "fs/node.h"

struct caller caller_of(fuse_req_t request);

/* Lets a signal to the caller interrupt `request`, which must answer `fuse_request`. */
struct request *reply_interruptibly(fuse_req_t fuse_request, struct request *request);

/* A request that answers with just success or the errno. */
struct request *reply_with_outcome(fuse_req_t fuse_request);

void reply_with_part(fuse_req_t request, const GString *content, off_t offset, size_t size);

/* What is still open at unmount is released then. */
void handle_register(struct filesystem *filesystem, struct fuse_file_info *file, void *handle,
                     GDestroyNotify release);
void *handle_of(const struct fuse_file_info *file);
void handle_release(struct filesystem *filesystem, const struct fuse_file_info *file);
void handles_release_all(struct filesystem *filesystem);
