#include "fs/file.h"

#include "core/tree/dialog.h"
#include "core/tree/draft.h"
#include "core/tree/stream.h"
#include "fs/handle.h"
#include "fs/reply.h"
#include "fs/scratch.h"

#include <fcntl.h>

static struct handle *new_handle(struct node *node, const struct visitor *opener)
{
    struct handle *handle = g_new(struct handle, 1);

    *handle = (struct handle){.node = node,
                              .opener = *opener,
                              .text = g_string_new(NULL),
                              .partial_line = g_string_new(NULL),
                              .end_seen = -1,
                              .examined_pid = -1};
    return handle;
}

static void free_handle(void *data)
{
    struct handle *handle = data;

    if (handle->dialog != NULL)
        handle->dialog->ops->close(handle->dialog);
    g_clear_pointer(&handle->stream, stream_close);
    g_clear_pointer(&handle->poll, fuse_pollhandle_destroy);
    g_string_free(handle->text, TRUE);
    g_string_free(handle->partial_line, TRUE);
    g_free(handle);
}

static int check_access(const struct visitor *visitor, const struct node *node, int flags)
{
    int wanted =
        ((flags & O_ACCMODE) != O_WRONLY ? R_OK : 0) | ((flags & O_ACCMODE) != O_RDONLY ? W_OK : 0);
    struct error error;

    if ((wanted & W_OK) && !visitor->caller.is_restricted && node->file != NULL &&
        node->file->is_config && node->object->is_declared) {
        draft_refuse_as_declared(node->object, &error);
        object_set_outcome(node->object, &error);
        return error.code;
    }
    return permission_check(visitor, node, wanted, wanted & W_OK ? "write" : "read", NULL);
}

static int open_stream(struct handle *handle, pid_t pid)
{
    struct node *node = handle->node;
    struct file_span extent = {0};
    struct error error;

    if (object_check_usable(node->object, &error) != 0)
        return error.code;
    if (!node->is_opened && node->file->measure != NULL)
        node->file->measure(node->object, &extent);
    if (!node->is_opened)
        node->first = extent.first;
    node->is_opened = true;
    handle->stream =
        node->file->open(node->object, node->file, &(struct opener){node->first, pid}, &error);
    return handle->stream != NULL ? 0 : error.code;
}

/* Returns an errno. */
static int open_node(fuse_req_t request, const struct visitor *visitor, struct node *node,
                     struct fuse_file_info *file)
{
    int result = node->object->is_gone ? ESTALE : check_access(visitor, node, file->flags);

    if (result != 0)
        return result;

    struct handle *handle = new_handle(node, visitor);
    if (node->file != NULL && node->file->open != NULL)
        result = open_stream(handle, fuse_req_ctx(request)->pid);
    else if (node->file != NULL && node->file->converse != NULL)
        handle->dialog = node->file->converse(node->object, node->file, file->flags & O_ACCMODE);
    else if ((file->flags & O_TRUNC) && (file->flags & O_ACCMODE) != O_RDONLY)
        result = text_truncate(handle, 0);
    if (result != 0) {
        free_handle(handle);
        return result;
    }
    file->direct_io = 1;
    handle_register(filesystem_of(request), file, handle, free_handle);
    return 0;
}

static int reply_open(fuse_req_t request, const struct fuse_file_info *file)
{
    const struct handle *handle = handle_of(file);

    return handle->dialog != NULL ? talk_reply_open(request, file) : fuse_reply_open(request, file);
}

static void open_file(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file)
{
    struct filesystem *filesystem = filesystem_of(request);
    struct visitor visitor = visitor_of(request);
    int result = open_node(request, &visitor, node_of(request, id), file);

    if (result != 0)
        fuse_reply_err(request, result);
    else if (reply_open(request, file) != 0)
        handle_release(filesystem, file);
}

static void create_file(fuse_req_t request, fuse_ino_t parent, const char *name,
                        mode_t mode G_GNUC_UNUSED, struct fuse_file_info *file)
{
    struct filesystem *filesystem = filesystem_of(request);
    const struct node *directory = node_of(request, parent);
    struct fuse_entry_param entry;
    struct node described;
    struct visitor visitor = visitor_of(request);
    int result = permission_check_admin(&visitor, directory, "create", name);

    if (result == 0 && !node_find(filesystem, directory, name, &described))
        result = scratch_create(filesystem, directory, name, &described.scratch);
    else if (result == 0 && node_is_directory(&described))
        result = EISDIR;
    if (result != 0) {
        fuse_reply_err(request, result);
        return;
    }

    node_enter(filesystem, &described, &visitor, &entry);
    struct node *node = node_of(request, entry.ino);
    result = open_node(request, &visitor, node, file);
    if (result == 0 && fuse_reply_create(request, &entry, file) == 0)
        return;
    if (result != 0)
        fuse_reply_err(request, result);
    else
        handle_release(filesystem, file);
    node_forget(filesystem, node, 1);
}

static void read_file(fuse_req_t request, fuse_ino_t id G_GNUC_UNUSED, size_t size, off_t offset,
                      struct fuse_file_info *file)
{
    struct handle *handle = handle_of(file);

    if (handle->stream != NULL)
        streaming_read(request, handle, size, offset, file);
    else if (handle->dialog != NULL)
        talk_read(request, handle, size, file);
    else
        text_read(request, handle, size, offset);
}

static void write_file(fuse_req_t request, fuse_ino_t id G_GNUC_UNUSED, const char *data,
                       size_t size, off_t offset, struct fuse_file_info *file)
{
    struct handle *handle = handle_of(file);

    if (handle->dialog != NULL)
        talk_write(request, handle, (struct slice){data, size});
    else
        text_write(request, handle, (struct slice){data, size}, offset, file->flags & O_APPEND);
}

static void flush_file(fuse_req_t request, fuse_ino_t id G_GNUC_UNUSED, struct fuse_file_info *file)
{
    struct handle *handle = handle_of(file);

    if (handle->dialog != NULL)
        handle->dialog->ops->flush(handle->dialog, reply_with_outcome(request));
    else
        text_flush(request, handle);
}

static void release_file(fuse_req_t request, fuse_ino_t id G_GNUC_UNUSED,
                         struct fuse_file_info *file)
{
    handle_release(filesystem_of(request), file);
    fuse_reply_err(request, 0);
}

static void poll_file(fuse_req_t request, fuse_ino_t id G_GNUC_UNUSED, struct fuse_file_info *file,
                      struct fuse_pollhandle *poll)
{
    streaming_poll(request, handle_of(file), poll);
}

/* Only SEEK_DATA and SEEK_HOLE come here. No file has holes. */
static void seek_file(fuse_req_t request, fuse_ino_t id, off_t offset, int whence,
                      struct fuse_file_info *file)
{
    const struct handle *handle = handle_of(file);
    struct stat status;

    node_describe(node_of(request, id), &handle->opener, &status);
    if (offset >= status.st_size)
        fuse_reply_err(request, ENXIO);
    else
        fuse_reply_lseek(request, whence == SEEK_DATA ? offset : status.st_size);
}

/* Among the ways to ask for a size, only SEEK_END comes with a handle. */
static void get_attributes(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file)
{
    const struct node *node = node_of(request, id);
    struct handle *handle = file != NULL && !node_is_directory(node) ? handle_of(file) : NULL;
    struct visitor visitor = handle != NULL ? handle->opener : visitor_of(request);
    struct stat status;

    node_describe(node, &visitor, &status);
    if (handle != NULL && node->file != NULL && node->file->measure != NULL) {
        handle->end_seen = status.st_size;
        handle->is_at_end_seen = true;
    }
    fuse_reply_attr(request, &status, 0);
}

static int truncate_unopened(const struct visitor *visitor, struct node *node, off_t size)
{
    struct handle *handle = new_handle(node, visitor);
    int result = check_access(visitor, node, O_WRONLY);

    if (result == 0)
        result = text_truncate(handle, size);
    free_handle(handle);
    return result;
}

/* Modes and times are fixed. Tools that copy them over are not told. */
static void set_attributes(fuse_req_t request, fuse_ino_t id, struct stat *wanted, int which,
                           struct fuse_file_info *file)
{
    struct node *node = node_of(request, id);
    struct visitor visitor = visitor_of(request);
    bool is_chown = which & (FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID);
    int result = 0;

    if (is_chown || (which & FUSE_SET_ATTR_MODE))
        result = permission_check_admin(&visitor, node, is_chown ? "chown" : "chmod", NULL) != 0
                     ? EPERM
                     : 0;
    else if (!(which & FUSE_SET_ATTR_SIZE) && visitor.caller.is_restricted)
        result = permission_check(&visitor, node, W_OK, "touch", NULL);
    if (result == 0 && is_chown)
        result =
            permission_give(&visitor, node, which & FUSE_SET_ATTR_UID ? wanted->st_uid : (uid_t)-1,
                            which & FUSE_SET_ATTR_GID ? wanted->st_gid : (gid_t)-1);
    if (result == 0 && (which & FUSE_SET_ATTR_SIZE))
        result = file != NULL ? text_truncate(handle_of(file), wanted->st_size)
                              : truncate_unopened(&visitor, node, wanted->st_size);
    if (result != 0)
        fuse_reply_err(request, result);
    else
        get_attributes(request, id, NULL);
}

static void test_access(fuse_req_t request, fuse_ino_t id, int wanted)
{
    struct visitor visitor = visitor_of(request);

    fuse_reply_err(request,
                   (wanted & ~permission_of(&visitor, node_of(request, id))) != 0 ? EACCES : 0);
}

void file_add_operations(struct fuse_lowlevel_ops *operations)
{
    operations->access = test_access;
    operations->open = open_file;
    operations->create = create_file;
    operations->read = read_file;
    operations->write = write_file;
    operations->flush = flush_file;
    operations->release = release_file;
    operations->poll = poll_file;
    operations->lseek = seek_file;
    operations->getattr = get_attributes;
    operations->setattr = set_attributes;
}
