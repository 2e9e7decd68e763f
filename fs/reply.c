#include "fs/reply.h"

struct caller caller_of(fuse_req_t request)
{
    return (struct caller){.uid = fuse_req_ctx(request)->uid, .pid = fuse_req_ctx(request)->pid};
}

static void on_interrupt(fuse_req_t fuse_request G_GNUC_UNUSED, void *request)
{
    request_interrupt(request, EINTR);
}

/* The kernel sends an interrupt only after the request, and one thread reads both. So libfuse
 * never calls back from within this, when the request has not been parked yet. */
struct request *reply_interruptibly(fuse_req_t fuse_request, struct request *request)
{
    fuse_req_interrupt_func(fuse_request, on_interrupt, request);
    return request;
}

static void on_outcome(void *fuse_request, const struct error *error)
{
    fuse_reply_err(fuse_request, error != NULL ? error->code : 0);
}

struct request *reply_with_outcome(fuse_req_t fuse_request)
{
    return reply_interruptibly(fuse_request, request_new(on_outcome, fuse_request));
}

void reply_with_part(fuse_req_t request, const GString *content, off_t offset, size_t size)
{
    size_t start = MIN((size_t)offset, content->len);

    fuse_reply_buf(request, content->str + start, MIN(size, content->len - start));
}

void handle_register(struct filesystem *filesystem, struct fuse_file_info *file, void *handle,
                     GDestroyNotify release)
{
    file->fh = (uintptr_t)handle;
    g_hash_table_insert(filesystem->handles, handle, (void *)release);
}

void *handle_of(const struct fuse_file_info *file)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a handle's number is its address */
    return (void *)(uintptr_t)file->fh;
}

static gboolean release_one(void *handle, void *release, void *unused G_GNUC_UNUSED)
{
    ((GDestroyNotify)release)(handle);
    return TRUE;
}

void handle_release(struct filesystem *filesystem, const struct fuse_file_info *file)
{
    void *handle = handle_of(file);
    void *release = g_hash_table_lookup(filesystem->handles, handle);

    g_hash_table_remove(filesystem->handles, handle);
    release_one(handle, release, NULL);
}

void handles_release_all(struct filesystem *filesystem)
{
    g_hash_table_foreach_remove(filesystem->handles, release_one, NULL);
}
