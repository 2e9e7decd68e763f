/* Reading the long files, in the ways that the usual tools need. */
#include "core/tree/dialog.h"
#include "core/tree/stream.h"
#include "fs/handle.h"
#include "fs/reply.h"

#include <fcntl.h>
#include <poll.h>

struct read {
    struct stream_read stream_read;
    fuse_req_t request;
    struct handle *handle;
};

static bool is_tail(struct handle *handle, pid_t pid)
{
    if (handle->examined_pid != pid) {
        g_autofree char *path = g_strdup_printf("/proc/%d/comm", pid);
        g_autofree char *name = NULL;
        handle->examined_pid = pid;
        handle->is_tail =
            g_file_get_contents(path, &name, NULL, NULL) && g_str_has_suffix(name, "tail\n");
    }
    return handle->is_tail;
}

/* `tail` prints nothing until it has seen an end. On a large file it gives itself away, as `less`
 * and `tac` do, by seeking to the end and then reading before it; else only by its name. */
static enum stream_patience patience_of(struct handle *handle, off_t offset, pid_t pid, int flags)
{
    handle->is_at_end_seen = false;
    handle->looked_back |= offset < handle->end_seen;
    if (handle->looked_back || (handle->stream->follows && is_tail(handle, pid)))
        return STREAM_END;
    return flags & O_NONBLOCK ? STREAM_EAGAIN : STREAM_WAIT;
}

static void on_read(void *data, const struct error *error)
{
    g_autofree struct read *read = data;

    read->handle->node->size = MAX(read->handle->node->size, read->handle->stream->next_read);
    if (error != NULL)
        fuse_reply_err(read->request, error->code);
    else
        fuse_reply_buf(read->request, read->stream_read.result.data,
                       read->stream_read.result.length);
}

void streaming_read(fuse_req_t request, struct handle *handle, size_t size, off_t offset,
                    const struct fuse_file_info *file)
{
    /* Only sendfile and splice come through the page cache, with no lock owner. They would stop at
     * st_size, so they are refused, and the tools fall back to read. */
    if (file->lock_owner == 0) {
        fuse_reply_err(request, EINVAL);
        return;
    }

    struct read read = {
        {handle->node->first + (uint64_t)offset, size,
         .patience = patience_of(handle, offset, fuse_req_ctx(request)->pid, file->flags)},
        request,
        handle,
    };
    stream_read(handle->stream,
                reply_interruptibly(request, request_new(on_read, g_memdup2(&read, sizeof read))));
}

static void on_readable(void *data)
{
    struct handle *handle = data;

    if (handle->poll != NULL)
        fuse_lowlevel_notify_poll(handle->poll);
}

void streaming_poll(fuse_req_t request, struct handle *handle, struct fuse_pollhandle *poll)
{
    if (poll != NULL) {
        g_clear_pointer(&handle->poll, fuse_pollhandle_destroy);
        handle->poll = poll;
    }
    if (handle->stream == NULL) {
        struct dialog *dialog = handle->dialog;
        bool is_readable = dialog == NULL || dialog->ops->poll(dialog, on_readable, handle);
        fuse_reply_poll(request, (is_readable ? POLLIN | POLLRDNORM : 0) | POLLOUT | POLLWRNORM);
        return;
    }

    /* The kernel does not say where a reader stands, but one that has just sought the end
     * is there. */
    if (handle->is_at_end_seen)
        handle->stream->next_read = handle->node->first + (uint64_t)handle->end_seen;
    fuse_reply_poll(request,
                    stream_poll(handle->stream, on_readable, handle) ? POLLIN | POLLRDNORM : 0);
}
