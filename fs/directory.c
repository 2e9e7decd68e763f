#include "fs/directory.h"

#include "core/tree/life.h"
#include "fs/permission.h"
#include "fs/reply.h"
#include "fs/scratch.h"

#include <stdio.h>

static void reply_entry(fuse_req_t request, const struct visitor *visitor,
                        const struct node *described)
{
    struct filesystem *filesystem = filesystem_of(request);
    struct fuse_entry_param entry;

    node_enter(filesystem, described, visitor, &entry);
    struct node *node = node_of(request, entry.ino);
    if (fuse_reply_entry(request, &entry) != 0)
        node_forget(filesystem, node, 1);
}

static void lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    const struct node *directory = node_of(request, parent);
    struct visitor visitor = visitor_of(request);
    struct node found;

    if (permission_check(&visitor, directory, X_OK, "enter", NULL) != 0)
        fuse_reply_err(request, EACCES);
    else if (node_find(filesystem_of(request), directory, name, &found))
        reply_entry(request, &visitor, &found);
    else
        fuse_reply_err(request, ENOENT);
}

static void forget(fuse_req_t request, fuse_ino_t id, uint64_t lookups)
{
    node_forget(filesystem_of(request), node_of(request, id), lookups);
    fuse_reply_none(request);
}

static void note(fuse_req_t request, struct object *object, const char *event)
{
    struct caller caller = caller_of(request);

    journal_note(object, object->path, event, "", &caller);
}

static void make_directory(fuse_req_t request, fuse_ino_t parent, const char *name,
                           mode_t mode G_GNUC_UNUSED)
{
    const struct node *directory = node_of(request, parent);
    struct visitor visitor = visitor_of(request);
    struct node made = {0};
    struct error error = {.code = EPERM};

    if (permission_check_admin(&visitor, directory, "mkdir", name) != 0)
        error.code = EACCES;
    else if (directory->collection != NULL)
        made.object = life_create(directory->object, directory->collection, name, &error);
    if (made.object == NULL) {
        fuse_reply_err(request, error.code);
        return;
    }
    note(request, made.object, "mkdir");
    reply_entry(request, &visitor, &made);
}

static void remove_directory(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    const struct node *directory = node_of(request, parent);
    struct visitor visitor = visitor_of(request);
    struct node found;

    if (permission_check_admin(&visitor, directory, "rmdir", name) != 0) {
        fuse_reply_err(request, EACCES);
    } else if (directory->collection == NULL) {
        fuse_reply_err(request, EPERM);
    } else if (!node_find(filesystem_of(request), directory, name, &found)) {
        fuse_reply_err(request, ENOENT);
    } else {
        note(request, found.object, "rmdir");
        life_remove(found.object, reply_with_outcome(request));
    }
}

static void remove_file(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    const struct node *directory = node_of(request, parent);
    struct visitor visitor = visitor_of(request);

    if (permission_check_admin(&visitor, directory, "unlink", name) != 0)
        fuse_reply_err(request, EACCES);
    else
        fuse_reply_err(request, scratch_unlink(filesystem_of(request), directory, name));
}

static void rename_file(fuse_req_t request, fuse_ino_t parent, const char *name,
                        fuse_ino_t new_parent, const char *new_name, unsigned flags)
{
    const struct node *directory = node_of(request, parent);
    struct visitor visitor = visitor_of(request);
    unsigned version = directory->object->draft_version;
    int result = permission_check_admin(&visitor, directory, "rename", name);

    if (result == 0 && (parent != new_parent || (flags & ~(unsigned)RENAME_NOREPLACE) != 0))
        result = EPERM;
    if (result == 0)
        result = scratch_rename(filesystem_of(request), directory, name, new_name, flags == 0);
    if (directory->object->draft_version != version)
        note(request, directory->object, "config");
    fuse_reply_err(request, result);
}

static void add_entry(fuse_req_t request, GString *listing, const char *name,
                      const struct node *node)
{
    struct stat status = {.st_ino = node_inode(node),
                          .st_mode = node_is_directory(node) ? S_IFDIR : S_IFREG};
    size_t start = listing->len;
    size_t size = fuse_add_direntry(request, NULL, 0, name, NULL, 0);

    g_string_set_size(listing, start + size);
    fuse_add_direntry(request, listing->str + start, size, name, &status, (off_t)listing->len);
}

static void list(fuse_req_t request, const struct node *directory, GString *listing)
{
    struct object *object = directory->object;

    add_entry(request, listing, ".", directory);
    add_entry(request, listing, "..", directory);
    if (directory->collection != NULL) {
        for (GTreeNode *each = g_tree_node_first(object_children(object, directory->collection));
             each != NULL; each = g_tree_node_next(each))
            add_entry(request, listing, g_tree_node_key(each),
                      &(struct node){.object = g_tree_node_value(each)});
        return;
    }
    for (const struct file_kind *file = object->kind->files; file->name != NULL; file++)
        add_entry(request, listing, file->name, &(struct node){object, .file = file});
    for (const struct kind *const *kind = object->kind->children; *kind != NULL; kind++)
        add_entry(request, listing, (*kind)->directory,
                  &(struct node){object, .collection = *kind});
    for (GList *each = filesystem_of(request)->scratch_files; each != NULL; each = each->next) {
        struct scratch *scratch = each->data;
        if (scratch->object == object)
            add_entry(request, listing, scratch->name, &(struct node){object, .scratch = scratch});
    }
}

static void free_listing(void *listing)
{
    g_string_free(listing, TRUE);
}

static void open_directory(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file)
{
    struct filesystem *filesystem = filesystem_of(request);
    struct visitor visitor = visitor_of(request);

    if (permission_check(&visitor, node_of(request, id), R_OK, "list", NULL) != 0) {
        fuse_reply_err(request, EACCES);
        return;
    }
    handle_register(filesystem, file, g_string_new(NULL), free_listing);
    if (fuse_reply_open(request, file) != 0)
        handle_release(filesystem, file);
}

/* The listing is made at its start, so that it holds still while it is read. The kernel ignores an
 * entry that is cut off at the end of a reply. */
static void read_directory(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset,
                           struct fuse_file_info *file)
{
    GString *listing = handle_of(file);

    if (offset == 0)
        list(request, node_of(request, id), g_string_truncate(listing, 0));
    reply_with_part(request, listing, offset, size);
}

static void release_directory(fuse_req_t request, fuse_ino_t id G_GNUC_UNUSED,
                              struct fuse_file_info *file)
{
    handle_release(filesystem_of(request), file);
    fuse_reply_err(request, 0);
}

void directory_add_operations(struct fuse_lowlevel_ops *operations)
{
    operations->lookup = lookup;
    operations->forget = forget;
    operations->mkdir = make_directory;
    operations->rmdir = remove_directory;
    operations->unlink = remove_file;
    operations->rename = rename_file;
    operations->opendir = open_directory;
    operations->readdir = read_directory;
    operations->releasedir = release_directory;
}
