#include "core/share/spools.h"

#include "core/base/store.h"
#include "core/engine/source.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define INCOMING_FILE "incoming"

enum {
    PIECE = 1 << 20
};

GStrv spools_list(const char *directory, struct error *error)
{
    g_autofree char *path = g_build_filename(directory, SOURCE_SPOOL_DIRECTORY, NULL);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_autoptr(GDir) files = g_dir_open(path, 0, NULL);

    if (files == NULL && errno != ENOENT) {
        error_system(error, "cannot read %s", path);
        return NULL;
    }
    for (const char *name; files != NULL && (name = g_dir_read_name(files)) != NULL;)
        g_strv_builder_add(names, name);
    return g_strv_builder_end(names);
}

int spools_send(const char *directory, const char *name,
                int (*send)(void *data, struct slice item, struct error *error), void *data,
                struct error *error)
{
    g_autofree char *path = g_build_filename(directory, SOURCE_SPOOL_DIRECTORY, name, NULL);
    g_autoptr(GString) item = g_string_new(NULL);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status = {0};
    int result =
        fd >= 0 && fstat(fd, &status) == 0 ? 0 : error_system(error, "cannot read %s", path);
    uint64_t size = (uint64_t)status.st_size;

    for (uint64_t at = 0; result == 0 && (at == 0 || at < size); at += PIECE) {
        size_t length = MIN(PIECE, size - at);
        g_string_truncate(item, 0);
        bytes_put_text(item, name);
        bytes_put_varint(item, size);
        bytes_put_varint(item, at);
        g_string_set_size(item, item->len + length);
        result = store_read_at(fd, item->str + item->len - length, length, at) == 0
                     ? send(data, slice_of(item), error)
                     : error_system(error, "cannot read %s", path);
    }
    if (fd >= 0)
        close(fd);
    return result;
}

static int put_in_place(const char *directory, const char *name, struct error *error)
{
    g_autofree char *parent = g_build_filename(directory, SOURCE_SPOOL_DIRECTORY, NULL);
    g_autofree char *place = g_build_filename(SOURCE_SPOOL_DIRECTORY, name, NULL);

    if (store_make_directory(directory, SOURCE_SPOOL_DIRECTORY, error) != 0 ||
        store_rename(directory, INCOMING_FILE, place, error) != 0)
        return -1;
    return store_sync_directory(parent, error);
}

int spools_receive(const char *directory, struct slice item, struct error *error)
{
    struct reader in = reader_of(item);
    g_autofree char *name = reader_text(&in);
    g_autofree char *path = g_build_filename(directory, INCOMING_FILE, NULL);
    uint64_t size = reader_varint(&in);
    uint64_t at = reader_varint(&in);
    struct slice piece = reader_rest(&in);
    bool is_last = at + piece.length == size;

    if (in.overrun || !g_ascii_isalnum(*name) || strchr(name, '/') != NULL)
        return error_set(error, EBADMSG, "a spool is malformed");

    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | (at == 0 ? O_TRUNC : 0), 0600);
    int result = 0;
    if (fd < 0 || store_write_at(fd, piece.data, piece.length, at) != 0 ||
        (is_last && fdatasync(fd) != 0))
        result = error_system(error, "cannot write %s", path);
    if (fd >= 0)
        close(fd);
    return result == 0 && is_last ? put_in_place(directory, name, error) : result;
}

int spools_keep(const char *directory, GStrv names, struct error *error)
{
    g_auto(GStrv) present = spools_list(directory, error);

    for (char **name = present; name != NULL && *name != NULL; name++) {
        g_autofree char *path = g_build_filename(directory, SOURCE_SPOOL_DIRECTORY, *name, NULL);
        if (!g_strv_contains((const char *const *)names, *name))
            unlink(path);
    }
    return present != NULL ? 0 : -1;
}
