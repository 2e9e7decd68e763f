/* What the kernel's node ids stand for.
 *
 * A directory keeps its node. A file gets a new one at every lookup, with the same inode number:
 * each opener then has its own size and its own byte 0, and the kernel's lock on a node never
 * makes one writer wait for another. */
#pragma once

#define FUSE_USE_VERSION 35
#include <fuse_lowlevel.h>

#include "core/tree/object.h"

struct visitor;

struct filesystem {
    struct fuse_session *session;
    struct object *root;
    struct node *root_node;
    GHashTable *nodes;       /* all of them */
    GHashTable *directories; /* those that are directories, by what they stand for */
    GHashTable *handles;     /* the open files */
    GList *scratch_files;
    int64_t last_talk; /* when a request or a reply last passed */
    int started_fd;    /* gets a byte once the mount answers, if it is not -1 */
};

/* With none of the last three, it is the object's own directory. */
struct node {
    struct object *object;
    const struct kind *collection; /* the directory of the object's children of this kind */
    const struct file_kind *file;
    struct scratch *scratch;

    uint64_t lookups;
    bool is_opened;
    uint64_t first; /* byte 0 of a stream, fixed at the first open */
    uint64_t size;  /* of a stream without an extent: as much as has been made of it */
};

void nodes_set_up(struct filesystem *filesystem);
void nodes_free(struct filesystem *filesystem);

struct filesystem *filesystem_of(fuse_req_t request);
struct node *node_of(fuse_req_t request, fuse_ino_t id);

static inline bool node_is_directory(const struct node *node)
{
    return node->file == NULL && node->scratch == NULL;
}

/* Fills in what `name` stands for in a directory. Returns false if there is no such entry. */
bool node_find(struct filesystem *filesystem, const struct node *directory, const char *name,
               struct node *found);

/* Gives the kernel a node for what `described` stands for. */
void node_enter(struct filesystem *filesystem, const struct node *described,
                const struct visitor *visitor, struct fuse_entry_param *entry);
void node_forget(struct filesystem *filesystem, struct node *node, uint64_t lookups);

/* In its object's directory; empty for that directory itself. */
const char *node_name(const struct node *node);
ino_t node_inode(const struct node *node);
void node_describe(const struct node *node, const struct visitor *visitor, struct stat *status);
