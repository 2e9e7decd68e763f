#include "core/channel/bookmark.h"

#include "core/base/store.h"

#include <fcntl.h>
#include <xxhash.h>

#define BOOKMARK_FILE "offset"

enum {
    SLOT_SIZE = 4096,
    SLOTS = 2,
    FIELDS = 5
};

/* Little-endian. */
struct slot {
    uint64_t fields[FIELDS];
    uint64_t checksum;
};

static struct slot encode(const struct bookmark *bookmark)
{
    struct slot slot = {{bookmark->version, bookmark->offset, bookmark->read_before_seek,
                         bookmark->read_since_seek, bookmark->wants_snapshot},
                        0};

    for (size_t i = 0; i < FIELDS; i++)
        slot.fields[i] = GUINT64_TO_LE(slot.fields[i]);
    slot.checksum = GUINT64_TO_LE(XXH3_64bits(slot.fields, sizeof slot.fields));
    return slot;
}

static bool decode(const char *bytes, struct bookmark *bookmark)
{
    struct slot slot;

    memcpy(&slot, bytes, sizeof slot);
    *bookmark = (struct bookmark){
        .version = GUINT64_FROM_LE(slot.fields[0]),
        .offset = GUINT64_FROM_LE(slot.fields[1]),
        .read_before_seek = GUINT64_FROM_LE(slot.fields[2]),
        .read_since_seek = GUINT64_FROM_LE(slot.fields[3]),
        .wants_snapshot = GUINT64_FROM_LE(slot.fields[4]),
    };
    return encode(bookmark).checksum == slot.checksum;
}

int bookmark_create(const char *directory, uint64_t offset, struct error *error)
{
    struct slot first = encode(&(struct bookmark){.offset = offset});
    char content[SLOTS * SLOT_SIZE] = {0};

    memcpy(content, &first, sizeof first);
    return store_write(directory, BOOKMARK_FILE, (struct slice){content, sizeof content}, error);
}

int bookmark_load(const char *directory, struct bookmark *bookmark, struct error *error)
{
    g_autoptr(GString) content = store_read(directory, BOOKMARK_FILE, error);
    struct bookmark candidate;
    bool found = false;

    if (content == NULL)
        return -1;
    for (size_t at = 0; at + SLOT_SIZE <= content->len; at += SLOT_SIZE) {
        if (decode(content->str + at, &candidate) &&
            (!found || candidate.version > bookmark->version)) {
            *bookmark = candidate;
            found = true;
        }
    }
    if (found)
        return 0;
    error_set(error, EIO, "%s/" BOOKMARK_FILE " is missing or damaged", directory);
    return error_hint(error, "rmdir the group, make it again, and seek to where it should be");
}

int bookmark_open(const char *directory, struct error *error)
{
    g_autofree char *path = g_build_filename(directory, BOOKMARK_FILE, NULL);
    int fd = open(path, O_WRONLY | O_CLOEXEC);

    return fd >= 0 ? fd : error_system(error, "cannot open %s", path);
}

int bookmark_save(int fd, const struct bookmark *bookmark, struct error *error)
{
    struct slot slot = encode(bookmark);

    if (store_overwrite(fd, &slot, sizeof slot, bookmark->version % SLOTS * SLOT_SIZE) == 0)
        return 0;
    return error_system(error, "cannot save the group's offset");
}
