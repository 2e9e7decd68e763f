#include "connectors/sqlite/file.h"

#include "core/base/lock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* What a path once led to. */
struct sighting {
    char *path;
    dev_t device;
    ino_t inode; /* 0 for nothing */
};

struct lite_file {
    struct sighting database;
    struct sighting wal;
    struct sighting index;
    bool is_waiting;
};

static GMutex lock;
static GSList *open_files;

static struct sighting sight(char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? (struct sighting){path, status.st_dev, status.st_ino}
                                    : (struct sighting){path, 0, 0};
}

static bool is_same(struct sighting a, struct sighting b)
{
    return a.device == b.device && a.inode == b.inode;
}

static bool is_there(struct sighting earlier)
{
    return earlier.inode != 0 && is_same(earlier, sight(earlier.path));
}

static void remove_orphans(const struct lite_file *file)
{
    if (is_there(file->database))
        return;
    if (is_there(file->wal))
        unlink(file->wal.path);
    if (is_there(file->index))
        unlink(file->index.path);
}

/* mknod, since closing a descriptor would drop the locks that the process has on the file. */
struct lite_file *lite_file_open(const char *path, struct error *error)
{
    LOCK_FOR_BLOCK(&lock);

    for (const GSList *each = open_files; each != NULL; each = each->next)
        remove_orphans(each->data);
    if (!g_file_test(path, G_FILE_TEST_EXISTS) && mknod(path, S_IFREG | 0600, 0) != 0 &&
        errno != EEXIST) {
        error_system(error, "cannot create %s", path);
        error_hint(error,
                   "name a file in a directory that exists, and that the daemon may write to");
        return NULL;
    }

    /* SQLite puts the WAL beside the file that a symbolic link leads to. */
    g_autofree char *real = realpath(path, NULL);
    struct lite_file *file = g_new0(struct lite_file, 1);
    file->database = sight(g_strdup(path));
    file->wal.path = g_strconcat(real != NULL ? real : path, "-wal", NULL);
    file->index.path = g_strconcat(real != NULL ? real : path, "-shm", NULL);
    open_files = g_slist_prepend(open_files, file);
    return file;
}

void lite_file_note_wal(struct lite_file *file)
{
    LOCK_FOR_BLOCK(&lock);

    file->wal = sight(file->wal.path);
    file->index = sight(file->index.path);
}

void lite_file_close(struct lite_file *file)
{
    LOCK_FOR_BLOCK(&lock);

    remove_orphans(file);
    open_files = g_slist_remove(open_files, file);
    g_free(file->database.path);
    g_free(file->wal.path);
    g_free(file->index.path);
    g_free(file);
}

bool lite_file_has_moved(const struct lite_file *file)
{
    return !is_there(file->database) || (file->wal.inode != 0 && !is_there(file->wal));
}

void lite_file_set_waiting(struct lite_file *file, bool is_waiting)
{
    LOCK_FOR_BLOCK(&lock);

    file->is_waiting = is_waiting;
}

bool lite_file_is_awaited(const struct lite_file *file)
{
    LOCK_FOR_BLOCK(&lock);

    for (const GSList *each = open_files; each != NULL; each = each->next) {
        const struct lite_file *other = each->data;
        if (other->is_waiting && is_same(other->database, file->database))
            return true;
    }
    return false;
}
