/* An open file. */
#pragma once

#include "core/base/bytes.h"
#include "fs/permission.h"

struct handle {
    struct node *node;
    struct visitor opener;

    GString *text; /* of a short file: what is being read, or the config being edited */
    bool is_editing;
    bool has_appended;
    bool is_edit_noted;
    unsigned draft_version; /* that the edit is based on */
    GString *partial_line;

    struct dialog *dialog;
    struct stream *stream;
    struct fuse_pollhandle *poll;
    off_t end_seen;      /* the size that its latest SEEK_END found, or -1 */
    bool is_at_end_seen; /* it has not read since */
    bool looked_back;    /* it then read before that, as `tail` and `less` do */
    pid_t examined_pid;  /* the latest reader at the end, and whether it is `tail` */
    bool is_tail;
};

/* Each of these answers the request. */

void text_read(fuse_req_t request, struct handle *handle, size_t size, off_t offset);
void text_write(fuse_req_t request, struct handle *handle, struct slice bytes, off_t offset,
                bool appends);
void text_flush(fuse_req_t request, struct handle *handle);

void streaming_read(fuse_req_t request, struct handle *handle, size_t size, off_t offset,
                    const struct fuse_file_info *file);
void streaming_poll(fuse_req_t request, struct handle *handle, struct fuse_pollhandle *poll);

void talk_read(fuse_req_t request, struct handle *handle, size_t size,
               const struct fuse_file_info *file);
void talk_write(fuse_req_t request, struct handle *handle, struct slice bytes);
/* Returns 0 if the kernel has taken the answer. */
int talk_reply_open(fuse_req_t request, const struct fuse_file_info *file);

/* Returns an errno. */
int text_truncate(struct handle *handle, off_t size);
