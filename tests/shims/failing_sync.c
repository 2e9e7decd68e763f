/* While the file named by FAIL_SYNC_WHILE exists, syncing a log segment fails as on Linux: with
 * EIO, and with the loss of what was written since the last sync. For a mount with one channel. */
#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_segment(int fd)
{
    char link[32];
    char path[PATH_MAX] = "";

    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, path, sizeof path - 1) > 0 && fnmatch("*/log/*.log", path, 0) == 0;
}

int fdatasync(int fildes)
{
    static _Atomic off_t synced_size;
    int (*real)(int) = (int (*)(int))dlsym(RTLD_NEXT, "fdatasync");
    const char *flag = getenv("FAIL_SYNC_WHILE");
    struct stat file;

    if (flag == NULL || !is_segment(fildes) || fstat(fildes, &file) != 0)
        return real(fildes);
    if (access(flag, F_OK) != 0) {
        synced_size = file.st_size;
        return real(fildes);
    }
    if (ftruncate(fildes, synced_size) != 0 || ftruncate(fildes, file.st_size) != 0)
        abort();
    errno = EIO;
    return -1;
}
