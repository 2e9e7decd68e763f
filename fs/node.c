#include "fs/node.h"

#include "fs/permission.h"
#include "fs/scratch.h"

#include <xxhash.h>

/* `cat` reads in pieces of st_blksize. */
enum {
    STREAM_BLOCK_SIZE = 1 << 20,
    BLOCK_SIZE = 64 << 10
};

static guint hash_directory(const void *data)
{
    const struct node *node = data;

    return g_direct_hash(node->object) ^ g_direct_hash(node->collection);
}

static gboolean directories_equal(const void *a, const void *b)
{
    const struct node *one = a;
    const struct node *other = b;

    return one->object == other->object && one->collection == other->collection;
}

static void free_node(void *data)
{
    struct node *node = data;

    object_unref(node->object);
    g_clear_pointer(&node->scratch, scratch_unref);
    g_free(node);
}

static struct node *get_node(struct filesystem *filesystem, const struct node *described)
{
    struct node *node = node_is_directory(described)
                            ? g_hash_table_lookup(filesystem->directories, described)
                            : NULL;

    if (node == NULL) {
        node = g_memdup2(described, sizeof *described);
        object_ref(node->object);
        if (node->scratch != NULL)
            scratch_ref(node->scratch);
        g_hash_table_add(filesystem->nodes, node);
        if (node_is_directory(node))
            g_hash_table_add(filesystem->directories, node);
    }
    node->lookups++;
    return node;
}

void nodes_set_up(struct filesystem *filesystem)
{
    filesystem->nodes = g_hash_table_new_full(NULL, NULL, free_node, NULL);
    filesystem->directories = g_hash_table_new(hash_directory, directories_equal);
    filesystem->root_node = get_node(filesystem, &(struct node){.object = filesystem->root});
}

void nodes_free(struct filesystem *filesystem)
{
    g_list_free_full(filesystem->scratch_files, (GDestroyNotify)scratch_unref);
    g_hash_table_unref(filesystem->directories);
    g_hash_table_unref(filesystem->nodes);
}

struct filesystem *filesystem_of(fuse_req_t request)
{
    return fuse_req_userdata(request);
}

struct node *node_of(fuse_req_t request, fuse_ino_t id)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a node's id is its address */
    return id == FUSE_ROOT_ID ? filesystem_of(request)->root_node : (struct node *)(uintptr_t)id;
}

bool node_find(struct filesystem *filesystem, const struct node *directory, const char *name,
               struct node *found)
{
    struct object *object = directory->object;

    *found = (struct node){.object = object};
    if (object->is_gone)
        return false;
    if (directory->collection != NULL) {
        found->object = object_child(object, directory->collection, name);
        return found->object != NULL;
    }
    for (const struct file_kind *file = object->kind->files; file->name != NULL; file++) {
        if (strcmp(file->name, name) == 0)
            found->file = file;
    }
    for (const struct kind *const *kind = object->kind->children; *kind != NULL; kind++) {
        if (strcmp((*kind)->directory, name) == 0)
            found->collection = *kind;
    }
    if (found->file == NULL && found->collection == NULL)
        found->scratch = scratch_find(filesystem, object, name);
    return found->file != NULL || found->collection != NULL || found->scratch != NULL;
}

void node_enter(struct filesystem *filesystem, const struct node *described,
                const struct visitor *visitor, struct fuse_entry_param *entry)
{
    struct node *node = get_node(filesystem, described);

    *entry = (struct fuse_entry_param){.ino = (uintptr_t)node};
    node_describe(node, visitor, &entry->attr);
}

void node_forget(struct filesystem *filesystem, struct node *node, uint64_t lookups)
{
    if (node == filesystem->root_node || (node->lookups -= lookups) > 0)
        return;
    if (node_is_directory(node))
        g_hash_table_remove(filesystem->directories, node);
    g_hash_table_remove(filesystem->nodes, node);
}

const char *node_name(const struct node *node)
{
    return node->file != NULL         ? node->file->name
           : node->collection != NULL ? node->collection->directory
           : node->scratch != NULL    ? node->scratch->name
                                      : "";
}

ino_t node_inode(const struct node *node)
{
    const char *name = node_name(node);
    uint64_t seed =
        XXH3_64bits_withSeed(node->object->path, strlen(node->object->path), node->object->id);

    return node->object->parent == NULL && *name == '\0'
               ? FUSE_ROOT_ID
               : XXH3_64bits_withSeed(name, strlen(name), seed) >> 11;
}

static void describe_file(const struct node *node, const struct visitor *visitor,
                          struct stat *status, int64_t *modified)
{
    const struct file_kind *file = node->file;
    bool is_usable = !node->object->is_broken && !node->object->is_gone;

    if (!file->is_config)
        *modified = g_get_real_time();
    if (file->show != NULL && !node->object->is_gone) {
        g_autoptr(GString) text = g_string_new(NULL);
        permission_show(visitor, node, text);
        status->st_size = (off_t)text->len;
    } else if (file->measure != NULL && is_usable) {
        struct file_span extent;
        file->measure(node->object, &extent);
        status->st_size = (off_t)(extent.end - (node->is_opened ? node->first : extent.first));
        *modified = extent.modified;
    } else {
        status->st_size = (off_t)node->size;
    }
    if (file->open != NULL)
        status->st_blksize = STREAM_BLOCK_SIZE;
}

void node_describe(const struct node *node, const struct visitor *visitor, struct stat *status)
{
    int64_t modified = node->object->modified;

    /* A directory's link count of 1 tells `find` not to reckon its subdirectories from it. */
    *status = (struct stat){.st_ino = node_inode(node),
                            .st_mode = node_is_directory(node) ? S_IFDIR : S_IFREG,
                            .st_nlink = 1,
                            .st_blksize = BLOCK_SIZE};
    permission_describe(visitor, node, status);
    if (node->file != NULL)
        describe_file(node, visitor, status, &modified);
    else if (node->scratch != NULL)
        status->st_size = (off_t)node->scratch->content->len;
    status->st_blocks = (status->st_size + 511) / 512;
    status->st_mtim =
        (struct timespec){modified / G_USEC_PER_SEC, modified % G_USEC_PER_SEC * 1000};
    status->st_atim = status->st_ctim = status->st_mtim;
}
