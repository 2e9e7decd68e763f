#include "fs/permission.h"

#include "core/access/roles.h"
#include "core/tree/root.h"
#include "fs/reply.h"
#include "fs/scratch.h"

#include <grp.h>
#include <pwd.h>

enum {
    USUAL_GROUP_COUNT = 256
};

/* The process's own groups; or its account's, where /proc hides it. Returns how many there are. */
static int list_groups(fuse_req_t request, gid_t *groups, int room)
{
    int count = fuse_req_getgroups(request, room, groups);
    struct passwd *found = NULL;
    struct passwd account;
    char buffer[4096];

    if (count >= 0)
        return count;
    getpwuid_r(fuse_req_ctx(request)->uid, &account, buffer, sizeof buffer, &found);
    if (found == NULL)
        return 0;
    getgrouplist(found->pw_name, found->pw_gid, groups, &room);
    return room;
}

static unsigned supplementary_roles(fuse_req_t request, const struct roles *roles)
{
    g_autofree gid_t *groups = NULL;
    int count = USUAL_GROUP_COUNT;
    int room = 0;

    while (count > room) {
        room = count;
        groups = g_renew(gid_t, groups, room);
        count = list_groups(request, groups, room);
    }
    return roles_of_groups(roles, groups, (size_t)count);
}

struct visitor visitor_of(fuse_req_t request)
{
    const struct roles *roles = &root_of(filesystem_of(request)->root)->roles;
    struct visitor visitor = {caller_of(request), fuse_req_ctx(request)->gid, ROLE_ADMIN};

    if (!roles_are_innate(visitor.caller.uid))
        visitor.roles = roles_of_groups(roles, &visitor.gid, 1);
    if (!(visitor.roles & ROLE_ADMIN) && roles->count > 0)
        visitor.roles |= supplementary_roles(request, roles);
    visitor.caller.is_restricted = !(visitor.roles & ROLE_ADMIN);
    return visitor;
}

/* What the admin role has. */
static int all_permissions(const struct node *node)
{
    const struct file_kind *file = node->file;

    if (node->scratch != NULL)
        return scratch_has_secret(node->scratch) ? W_OK : R_OK | W_OK;
    if (file != NULL) {
        bool is_readable = file->show != NULL || file->open != NULL || file->gives_replies;
        bool is_editable = file->is_config && !node->object->is_declared;
        bool is_writable = file->take != NULL || file->takes_requests || is_editable;
        return (is_readable ? R_OK : 0) | (is_writable ? W_OK : 0);
    }
    if (node->collection != NULL ? node->collection->is_derived : node->object->kind->keys == NULL)
        return R_OK | X_OK;
    return R_OK | W_OK | X_OK;
}

static int permissions_for(const struct node *node, uid_t uid, unsigned roles)
{
    unsigned here = roles_at(node->object, uid, roles);

    if ((roles & ROLE_ADMIN) || (node->file != NULL && (here & node->file->who)))
        return all_permissions(node);
    if (!node_is_directory(node))
        return 0;
    if ((roles | here) != 0)
        return R_OK | X_OK;
    return owner_has_any_below(node->object, uid) ? X_OK : 0;
}

int permission_of(const struct visitor *visitor, const struct node *node)
{
    return permissions_for(node, visitor->caller.uid, visitor->roles);
}

static int refuse(const struct visitor *visitor, const struct node *node, const char *deed,
                  const char *name)
{
    g_autofree char *path = g_build_filename(node_name(node), name, NULL);
    g_autofree char *what = g_strjoin(" ", deed, *path != '\0' ? path : NULL, NULL);

    journal_note_refusal(node->object, node->object->path, what, &visitor->caller);
    return EACCES;
}

int permission_check(const struct visitor *visitor, const struct node *node, int wanted,
                     const char *deed, const char *name)
{
    if ((permission_of(visitor, node) & wanted) == wanted)
        return 0;
    return visitor->caller.is_restricted ? refuse(visitor, node, deed, name) : EACCES;
}

int permission_check_admin(const struct visitor *visitor, const struct node *node, const char *deed,
                           const char *name)
{
    return visitor->caller.is_restricted ? refuse(visitor, node, deed, name) : 0;
}

/* Whether `chown` concerns the node: the directory of a group or a service, or a data file in it.
 */
static bool goes_with_object(const struct node *node)
{
    return node->object->kind->can_be_given && node->scratch == NULL && node->collection == NULL &&
           (node->file == NULL || (node->file->who & ROLE_READER));
}

/* The group is the least role's that explains what the visitor may do. To the owner, to root and to
 * those who may do nothing, it is the least role's that has any permission. */
static int describe_group(const struct visitor *visitor, const struct node *node, uid_t owner,
                          gid_t *gid)
{
    const struct roles *roles = &root_of(node->object)->roles;
    bool is_above_groups = visitor->caller.uid == owner || visitor->caller.uid == 0;
    int own = is_above_groups ? 0 : permission_of(visitor, node);

    for (size_t i = 0; i < roles->count; i++) {
        const struct role_group *group = &roles->groups[i];
        int permissions = permissions_for(node, (uid_t)-1, roles_of_groups(roles, &group->gid, 1));
        if (own != 0 ? permissions == own && (visitor->roles & group->role) : permissions != 0) {
            *gid = group->gid;
            return permissions;
        }
    }
    *gid = own != 0 ? visitor->gid : getegid();
    return own;
}

void permission_describe(const struct visitor *visitor, const struct node *node,
                         struct stat *status)
{
    bool is_given = node->object->is_given && goes_with_object(node);
    uid_t owner = is_given ? node->object->owner : geteuid();
    unsigned owners_roles = owner == visitor->caller.uid ? visitor->roles
                            : roles_are_innate(owner)    ? ROLE_ADMIN
                                                         : 0;

    status->st_uid = owner;
    status->st_mode |= (mode_t)permissions_for(node, owner, owners_roles) << 6 |
                       (mode_t)describe_group(visitor, node, owner, &status->st_gid) << 3;
}

void permission_show(const struct visitor *visitor, const struct node *node, GString *out)
{
    const struct file_kind *file = node->file;
    unsigned roles = roles_at(node->object, visitor->caller.uid, visitor->roles);
    bool sees_rows = roles & (ROLE_ADMIN | (file->who & ROLE_READER));

    (sees_rows || file->show_to_duty == NULL ? file->show : file->show_to_duty)(node->object, out);
}

/* Tools that copy a file's owner over, as `sed -i` and `cp -p` do, are not told that it is fixed.
 */
int permission_give(const struct visitor *visitor, const struct node *node, uid_t uid, gid_t gid)
{
    struct object *object = node->object;
    struct stat shown = {0};
    struct error error;

    permission_describe(visitor, node, &shown);
    if (uid == (uid_t)-1 || !goes_with_object(node)) {
        bool keeps_user = uid == (uid_t)-1 || uid == shown.st_uid || uid == visitor->caller.uid;
        bool keeps_group = gid == (gid_t)-1 || gid == shown.st_gid || gid == visitor->gid;
        return keeps_user && keeps_group ? 0 : EPERM;
    }
    if (owner_set(object, uid, &error) != 0) {
        object_set_outcome(object, &error);
        return error.code;
    }

    g_autofree char *text = g_strdup_printf("%u", uid);
    journal_note(object, object->path, "chown", text, &visitor->caller);
    return 0;
}
