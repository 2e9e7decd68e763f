/* Reading and writing the files of requests and replies. */
#include "core/tree/dialog.h"
#include "fs/handle.h"
#include "fs/reply.h"

#include <fcntl.h>
#include <linux/fuse.h>

struct transfer {
    struct dialog_read read;
    fuse_req_t request;
};

/* libfuse has no flag for FOPEN_STREAM. Without it the kernel keeps a position in the file, under
 * a lock that makes a write wait for a read. */
int talk_reply_open(fuse_req_t request, const struct fuse_file_info *file)
{
    bool only_writes = (file->flags & O_ACCMODE) == O_WRONLY;
    struct fuse_open_out answer = {.fh = file->fh,
                                   .open_flags = FOPEN_DIRECT_IO | FOPEN_STREAM |
                                                 (only_writes ? 0 : FOPEN_NOFLUSH)};

    return fuse_reply_buf(request, (const char *)&answer, sizeof answer);
}

static struct request *start(const struct handle *handle, request_finished *finished,
                             struct transfer transfer)
{
    struct request *request = request_new(finished, g_memdup2(&transfer, sizeof transfer));

    filesystem_of(transfer.request)->last_talk = g_get_monotonic_time();
    request->caller = handle->opener.caller;
    return reply_interruptibly(transfer.request, request);
}

static void on_read(void *data, const struct error *error)
{
    g_autofree struct transfer *transfer = data;

    if (error != NULL)
        fuse_reply_err(transfer->request, error->code);
    else
        fuse_reply_buf(transfer->request, transfer->read.result.data, transfer->read.result.length);
}

void talk_read(fuse_req_t request, struct handle *handle, size_t size,
               const struct fuse_file_info *file)
{
    struct dialog_read read = {size, .may_wait = !(file->flags & O_NONBLOCK)};

    /* As in streaming_read. */
    if (file->lock_owner == 0)
        fuse_reply_err(request, EINVAL);
    else
        handle->dialog->ops->read(handle->dialog,
                                  start(handle, on_read, (struct transfer){read, request}));
}

static void on_written(void *data, const struct error *error)
{
    g_autofree struct transfer *transfer = data;

    if (error != NULL)
        fuse_reply_err(transfer->request, error->code);
    else
        fuse_reply_write(transfer->request, transfer->read.size);
}

void talk_write(fuse_req_t request, struct handle *handle, struct slice bytes)
{
    struct transfer transfer = {{.size = bytes.length}, request};

    handle->dialog->ops->write(handle->dialog, bytes, start(handle, on_written, transfer));
}
