#include "core/access/account.h"

#include <dirent.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    NOBODYS_GROUP = 65534
};

static bool is_assumed;

/* Gives the account what a daemon that ran as root has left in a directory, and closes that. The
 * account can rearrange it meanwhile, so no link is followed, symbolic or hard. */
static int hand_over(int directory, uid_t uid, gid_t gid)
{
    DIR *entries = fdopendir(directory);
    const struct dirent *entry;
    int result = entries != NULL ? 0 : -1;

    while (result == 0 && (entry = readdir(entries)) != NULL) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0 ||
            strcmp(entry->d_name, "lost+found") == 0)
            continue;

        int fd = openat(directory, entry->d_name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        struct stat status;
        if (fd < 0)
            continue;
        result = fstat(fd, &status);
        if (result == 0 && S_ISDIR(status.st_mode))
            result = hand_over(openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC), uid, gid);
        if (result == 0 && status.st_uid == 0 &&
            (S_ISDIR(status.st_mode) || (S_ISREG(status.st_mode) && status.st_nlink == 1)))
            result = fchownat(fd, "", uid, gid, AT_EMPTY_PATH);
        close(fd);
    }
    if (entries != NULL)
        closedir(entries);
    return result;
}

static int become(uid_t uid, gid_t gid, const struct passwd *account)
{
    g_setenv("HOME", account != NULL ? account->pw_dir : "/nonexistent", TRUE);
    g_unsetenv("USER");
    g_unsetenv("LOGNAME");
    if ((account != NULL ? initgroups(account->pw_name, gid) : setgroups(0, NULL)) != 0 ||
        setresgid(gid, gid, gid) != 0)
        return -1;
    return setresuid(uid, uid, 0);
}

int account_assume(const char *state_directory, struct error *error)
{
    struct stat status;

    if (geteuid() != 0 || stat(state_directory, &status) != 0 || !S_ISDIR(status.st_mode) ||
        status.st_uid == 0)
        return 0;

    uid_t uid = status.st_uid;
    const struct passwd *account = getpwuid(uid);
    gid_t gid = account != NULL      ? account->pw_gid
                : status.st_gid != 0 ? status.st_gid
                                     : NOBODYS_GROUP;
    if (hand_over(open(state_directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC), uid, gid) != 0)
        return error_system(error, "cannot give what is in %s to its owner", state_directory);
    if (become(uid, gid, account) != 0)
        return error_system(error, "cannot become uid %u, who owns %s", uid, state_directory);
    is_assumed = true;
    if (access(state_directory, F_OK) == 0)
        return 0;
    error_system(error, "uid %u, who owns %s, cannot reach it", uid, state_directory);
    return error_hint(error, "let that account pass through the directories above it");
}

bool account_is_assumed(void)
{
    return is_assumed;
}

void account_borrow_root(void)
{
    if (is_assumed && seteuid(0) != 0)
        g_error("cannot become root to mount: %s", g_strerror(errno));
}

void account_give_up_root(void)
{
    if (is_assumed && setresuid(getuid(), getuid(), getuid()) != 0)
        g_error("cannot give up root: %s", g_strerror(errno));
}
