/* While the file named by FAIL_SYNC_WHILE or FAIL_WRITE_WHILE exists, that call fails with EIO on
 * the files that match the glob in it. As on Linux, a failed write may have written a part, and a
 * log segment whose sync fails loses what was written since its last one. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* By inode, since a descriptor's number may come back to a file that another has synced since. */
static struct synced {
    ino_t inode;
    off_t size;
} synced[4096];

static bool matches(int fd, const char *glob)
{
    char link[32];
    char path[PATH_MAX] = "";

    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, path, sizeof path - 1) > 0 && fnmatch(glob, path, 0) == 0;
}

static bool is_failing(int fd, const char *variable)
{
    const char *path = getenv(variable);
    int flag = path != NULL ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    char glob[PATH_MAX] = "";

    if (flag < 0)
        return false;

    bool has_glob = read(flag, glob, sizeof glob - 1) > 0;
    close(flag);
    return has_glob && matches(fd, glob);
}

static int sync_or_fail(const char *name, int fd)
{
    struct stat file = {0};
    bool is_segment = matches(fd, "*/log/*.log") && fstat(fd, &file) == 0;
    struct synced *last = &synced[file.st_ino % (sizeof synced / sizeof *synced)];

    if (!is_failing(fd, "FAIL_SYNC_WHILE")) {
        if (is_segment)
            *last = (struct synced){file.st_ino, file.st_size};
        return ((int (*)(int))dlsym(RTLD_NEXT, name))(fd);
    }
    if (is_segment && last->inode == file.st_ino &&
        (ftruncate(fd, last->size) != 0 || ftruncate(fd, file.st_size) != 0))
        abort();
    errno = EIO;
    return -1;
}

int fsync(int fd)
{
    return sync_or_fail("fsync", fd);
}

int fdatasync(int fildes)
{
    return sync_or_fail("fdatasync", fildes);
}

ssize_t pwrite(int fd, const void *buf, size_t nbytes, off_t offset)
{
    typeof(pwrite) *real = (typeof(pwrite) *)dlsym(RTLD_NEXT, "pwrite64");

    if (!is_failing(fd, "FAIL_WRITE_WHILE"))
        return real(fd, buf, nbytes, offset);
    real(fd, buf, nbytes / 2, offset);
    errno = EIO;
    return -1;
}
