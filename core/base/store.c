#include "core/base/store.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* The reserve goes a piece at a time, since whoever filled the disk may take what is freed. */
enum {
    RESERVE_BYTES = 2 << 20,
    RESERVE_PIECE = 64 << 10
};

static int reserve_fd = -1;
static atomic_bool reserve_is_short;

static void refill_reserve(void)
{
    struct statvfs disk;

    if (fstatvfs(reserve_fd, &disk) == 0 && disk.f_bavail * disk.f_frsize > 2UL * RESERVE_BYTES)
        atomic_store(&reserve_is_short, posix_fallocate(reserve_fd, 0, RESERVE_BYTES) != 0);
}

void store_set_up_reserve(const char *state_directory)
{
    g_autofree char *path = g_build_filename(state_directory, "reserve", NULL);

    reserve_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    atomic_store(&reserve_is_short, true);
    refill_reserve();
}

/* Says whether an operation that gave `result` is worth repeating because space was freed. */
static bool made_room_after(int result)
{
    int failure = errno;
    struct stat reserve;

    if (result == 0 && atomic_load(&reserve_is_short))
        refill_reserve();
    if (result == 0 || (failure != ENOSPC && failure != EDQUOT))
        return false;
    atomic_store(&reserve_is_short, true);
    bool freed = fstat(reserve_fd, &reserve) == 0 && reserve.st_size > 0 &&
                 ftruncate(reserve_fd, MAX(reserve.st_size - RESERVE_PIECE, 0)) == 0;
    errno = failure;
    return freed;
}

int store_write_at(int fd, const void *data, size_t length, uint64_t position)
{
    for (size_t done = 0; done < length;) {
        ssize_t count =
            pwrite(fd, (const char *)data + done, length - done, (off_t)(position + done));
        if (count < 0)
            return -1;
        done += (size_t)count;
    }
    return 0;
}

int store_read_at(int fd, void *data, size_t length, uint64_t position)
{
    for (size_t done = 0; done < length;) {
        ssize_t count = pread(fd, (char *)data + done, length - done, (off_t)(position + done));
        if (count == 0)
            errno = ENODATA;
        if (count <= 0)
            return -1;
        done += (size_t)count;
    }
    return 0;
}

static int write_and_sync(int fd, const void *data, size_t length, uint64_t position)
{
    return store_write_at(fd, data, length, position) == 0 ? fdatasync(fd) : -1;
}

int store_overwrite(int fd, const void *data, size_t length, uint64_t position)
{
    int result;

    do
        result = write_and_sync(fd, data, length, position);
    while (made_room_after(result));
    return result;
}

static int close_keeping_errno(int fd, int result)
{
    int failure = errno;

    close(fd);
    errno = failure;
    return result;
}

static int write_new_file(const char *path, struct slice content)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    if (fd < 0)
        return -1;
    return close_keeping_errno(fd, write_and_sync(fd, content.data, content.length, 0));
}

int store_sync_directory(const char *directory, struct error *error)
{
    int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0 || close_keeping_errno(fd, fsync(fd)) != 0)
        return error_system(error, "cannot sync %s", directory);
    return 0;
}

int store_rename(const char *directory, const char *from, const char *to, struct error *error)
{
    g_autofree char *old_path = g_build_filename(directory, from, NULL);
    g_autofree char *new_path = g_build_filename(directory, to, NULL);
    int result;

    do
        result = rename(old_path, new_path);
    while (made_room_after(result));
    if (result != 0)
        return error_system(error, "cannot rename %s", old_path);
    return store_sync_directory(directory, error);
}

int store_write(const char *directory, const char *name, struct slice content, struct error *error)
{
    g_autofree char *new_name = g_strconcat(".", name, NULL);
    g_autofree char *new_path = g_build_filename(directory, new_name, NULL);
    int result;

    do
        result = write_new_file(new_path, content);
    while (made_room_after(result));
    if (result == 0)
        return store_rename(directory, new_name, name, error);
    error_system(error, "cannot write %s/%s", directory, name);
    unlink(new_path);
    return -1;
}

int store_write_text(const char *directory, const char *name, const char *text, struct error *error)
{
    return store_write(directory, name, (struct slice){text, strlen(text)}, error);
}

GString *store_read(const char *directory, const char *name, struct error *error)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autofree char *content = NULL;
    g_autoptr(GError) failure = NULL;
    gsize length = 0;

    if (g_file_get_contents(path, &content, &length, &failure) ||
        g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        return g_string_new_len(content, (gssize)length);
    error_set(error, EIO, "%s", failure->message);
    return NULL;
}

int store_make_directory(const char *directory, const char *name, struct error *error)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);

    if (mkdir(path, 0700) != 0)
        return errno == EEXIST ? 0 : error_system(error, "cannot create %s", path);
    return store_sync_directory(directory, error);
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int type G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
    (void)remove(path);
    return 0;
}

void store_remove_tree(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

uint64_t store_free_bytes(const char *path)
{
    struct statvfs disk;

    return statvfs(path, &disk) == 0 ? (uint64_t)disk.f_bavail * disk.f_frsize : 0;
}
