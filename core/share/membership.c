#include "core/share/membership.h"

#include "core/base/store.h"

#include <xxhash.h>

#define MEMBERSHIP_FILE "shared"

enum {
    FORMAT_VERSION = 1
};

static bool decode(struct membership *membership, struct slice content)
{
    struct reader in = reader_of(content);
    uint64_t checksum = reader_varint(&in);

    if (checksum != XXH3_64bits(in.at, (size_t)(in.end - in.at)) ||
        reader_varint(&in) != FORMAT_VERSION)
        return false;
    membership->id = reader_varint(&in);
    membership->is_released = reader_byte(&in);
    membership->position = reader_varint(&in);
    membership->terms = reader_text(&in);
    membership->agreed = reader_text(&in);
    while (reader_has_more(&in)) {
        uint64_t position = reader_varint(&in);
        membership_add_base(membership, (struct base){position, reader_varint(&in)});
    }
    return !in.overrun;
}

int membership_load(struct membership *membership, const char *directory, struct error *error)
{
    g_autoptr(GString) content = store_read(directory, MEMBERSHIP_FILE, error);

    *membership = (struct membership){.bases = g_array_new(FALSE, FALSE, sizeof(struct base))};
    if (content == NULL)
        return -1;
    if (content->len == 0) {
        membership->terms = g_strdup("");
        membership->agreed = g_strdup("");
    } else if (!decode(membership, slice_of(content))) {
        error_set(error, EIO, "%s/" MEMBERSHIP_FILE " is damaged, or from a newer cdcfs",
                  directory);
        return error_hint(error, "unmount, delete %s, and make the channel again: the store has it",
                          directory);
    }
    return 0;
}

int membership_save(const struct membership *membership, const char *directory, struct error *error)
{
    g_autoptr(GString) content = g_string_new(NULL);
    char checksum[VARINT_MAX];

    bytes_put_varint(content, FORMAT_VERSION);
    bytes_put_varint(content, membership->id);
    bytes_put_byte(content, membership->is_released);
    bytes_put_varint(content, membership->position);
    bytes_put_text(content, membership->terms);
    bytes_put_text(content, membership->agreed);
    for (guint i = 0; i < membership->bases->len; i++) {
        struct base base = g_array_index(membership->bases, struct base, i);
        bytes_put_varint(content, base.position);
        bytes_put_varint(content, base.offset);
    }

    char *end = varint_write(checksum, XXH3_64bits(content->str, content->len));
    g_string_prepend_len(content, checksum, end - checksum);
    return store_write(directory, MEMBERSHIP_FILE, slice_of(content), error);
}

void membership_clear(struct membership *membership)
{
    g_clear_pointer(&membership->terms, g_free);
    g_clear_pointer(&membership->agreed, g_free);
    g_clear_pointer(&membership->bases, g_array_unref);
}

void membership_rewind(struct membership *membership)
{
    membership->position = 0;
    membership->terms[0] = '\0';
    g_array_set_size(membership->bases, 0);
}

/* Of those with the same events after them, the latest is the cheapest to start from. */
void membership_add_base(struct membership *membership, struct base base)
{
    GArray *bases = membership->bases;

    while (bases->len > 0 &&
           g_array_index(bases, struct base, bases->len - 1).offset >= base.offset)
        g_array_set_size(bases, bases->len - 1);
    g_array_append_val(bases, base);
}

uint64_t membership_pass_bases(struct membership *membership, uint64_t offset)
{
    GArray *bases = membership->bases;

    while (bases->len > 1 && g_array_index(bases, struct base, 1).offset <= offset)
        g_array_remove_index(bases, 0);
    return bases->len > 0 && g_array_index(bases, struct base, 0).offset <= offset
               ? g_array_index(bases, struct base, 0).position
               : 0;
}
