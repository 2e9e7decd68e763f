#include "fs/mountpoint.h"

#include <linux/magic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>

static bool detach(const char *path)
{
    const char *command[] = {"fusermount3", "-u", "-z", "-q", "--", path, NULL};
    int status;

    return umount2(path, MNT_DETACH) == 0 ||
           (g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL,
                         &status, NULL) &&
            status == 0);
}

static int clear_stale_mounts(const char *path, struct statfs *disk, struct error *error)
{
    while (statfs(path, disk) != 0) {
        if (errno != ENOTCONN && errno != ECONNABORTED)
            return error_system(error, "cannot use the mount point %s", path);
        if (!detach(path)) {
            error_set(error, EBUSY, "cannot clear the stale mount on %s", path);
            return error_hint(error, "umount -l %s", path);
        }
    }
    return 0;
}

static int check(const char *path, const struct statfs *disk, const char *state_directory,
                 struct error *error)
{
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *state = realpath(state_directory, NULL);
    g_autofree char *state_prefix = g_strconcat(state != NULL ? state : state_directory, "/", NULL);
    g_autofree char *prefix = g_strconcat(path, "/", NULL);
    struct stat here;
    struct stat above;

    if (stat(path, &here) != 0 || stat(parent, &above) != 0 || !S_ISDIR(here.st_mode))
        return error_set(error, ENOTDIR, "the mount point %s is not a directory", path);
    if (disk->f_type == FUSE_SUPER_MAGIC && here.st_dev != above.st_dev) {
        error_set(error, EBUSY, "something is already mounted on %s", path);
        return error_hint(error, "unmount it, or choose another mount point");
    }
    if (g_str_has_prefix(state_prefix, prefix) || g_str_has_prefix(prefix, state_prefix)) {
        error_set(error, EINVAL, "the mount point and the state directory overlap");
        return error_hint(error, "choose two directories, neither inside the other");
    }
    return 0;
}

char *mountpoint_prepare(const char *path, const char *state_directory, struct error *error)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    struct statfs disk;

    if (clear_stale_mounts(absolute, &disk, error) != 0)
        return NULL;

    g_autofree char *real = realpath(absolute, NULL);
    if (real == NULL)
        error_system(error, "cannot use the mount point %s", path);
    else if (check(real, &disk, state_directory, error) == 0)
        return g_steal_pointer(&real);
    return NULL;
}
