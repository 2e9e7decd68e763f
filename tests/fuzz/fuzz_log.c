/* The log's segments and index. The first part is damage to do to the files. Each other is a
 * block's flags and records, which come as they would from a store. */
#include "core/base/store.h"
#include "core/log/cursor.h"
#include "core/log/segment.h"
#include "tests/fuzz/support.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    LOG_ID = 7,
    ENDS_SEGMENT = 0x80, /* among a block's flags */
    VARIANT_BLIND = 1,   /* all checksums are 0, so that damage gets past them */
};

INTERCEPT(XXH3_64bits_withSeed);

static bool is_blind;

XXH64_hash_t fake_XXH3_64bits_withSeed(const void *data, size_t length, XXH64_hash_t seed)
{
    return is_blind ? 0 : real_XXH3_64bits_withSeed(data, length, seed);
}

static int append(struct log_writer *writer, struct slice part, struct error *error)
{
    struct reader in = reader_of(part);
    unsigned flags = reader_byte(&in);
    g_autoptr(GString) records = g_string_new_len(in.at, in.end - in.at);
    g_autoptr(GString) stored = g_string_new(NULL);
    struct block block = {flags & (BLOCK_KEY | BLOCK_CHECKPOINT), log_writer_offset(writer),
                          log_writer_trx(writer), .records = records};

    block_pack(&block, 0, stored);
    if (log_append_block(writer, slice_of(stored), 0, error) != 0)
        return -1;
    return (flags & ENDS_SEGMENT) && (flags & BLOCK_CHECKPOINT)
               ? log_roll(writer, UINT64_MAX, 0, error)
               : 0;
}

static void write_blocks(struct log *log, const GPtrArray *parts)
{
    struct error error = {0};
    struct log_writer *writer = log_writer_open(log, &error);

    require(writer != NULL, slice_of_text(error.message));
    for (guint i = 1; i < parts->len; i++) {
        if (append(writer, part_at(parts, i), &error) != 0) {
            check_error(&error);
            break;
        }
    }
    log_writer_close(writer);
}

/* Appends the lines from that offset on. */
static int read_from(struct log *log, uint64_t offset, GString *lines, struct error *error)
{
    g_autoptr(cursor_t) cursor = cursor_new(log);
    struct renderer renderer = {0};
    struct event event;
    int found = cursor_seek_offset(cursor, offset, error);

    while (found >= 0 && (found = cursor_next(cursor, &event, error)) > 0)
        render_event(&renderer, &event, lines);
    return found;
}

static void seek_about(struct log *log)
{
    g_autoptr(cursor_t) cursor = cursor_new(log);
    struct log_state state;
    struct error error;
    uint64_t first;
    uint64_t byte;

    log_get_state(log, &state);
    log_byte_range(log, ALL_TABLES, &first, &byte);
    cursor_seek_offset(cursor, state.end.offset / 2, &error);
    cursor_seek_trx(cursor, state.end.trx - 1, &error);
    cursor_seek_time(cursor, state.end.latest_time, &error);
    cursor_seek_position(cursor, state.end.last_position, strcmp, &error);
    if (cursor_seek_byte(cursor, ALL_TABLES, &byte, &error) == 0)
        cursor_next(cursor, &(struct event){0}, &error);
}

/* Each four bytes say which file, where, and what to put there; a zero cuts the file off. */
static void damage(const char *directory, struct slice orders)
{
    static const char *const names[] = {"000000000001.log", "000000000001.index",
                                        "000000000002.log", "000000000002.index", "durable"};

    for (struct reader in = reader_of(orders); reader_has_more(&in);) {
        g_autofree char *path =
            g_build_filename(directory, names[reader_byte(&in) % G_N_ELEMENTS(names)], NULL);
        off_t place = (off_t)reader_little_endian(&in, 2);
        unsigned char byte = (unsigned char)reader_byte(&in);
        int fd = open(path, O_WRONLY | O_CLOEXEC);
        struct stat file;
        if (fd < 0)
            continue;
        place %= fstat(fd, &file) == 0 ? file.st_size + 1 : 1;
        require(byte != 0 ? pwrite(fd, &byte, 1, place) == 1 : ftruncate(fd, place) == 0,
                slice_of_text(path));
        close(fd);
    }
}

/* Damage may cost events, with an error or as a torn tail, but never changes one. */
static void check_reopened(const char *directory, bool is_intact, const GString *written)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    struct error error = {0};
    struct log *log = log_open(directory, LOG_ID, &error);

    if (log == NULL || read_from(log, 1, lines, &error) != 0) {
        check_error(&error);
        require(!is_intact, slice_of_text(error.message));
    }
    if (is_intact || !is_blind)
        require(lines->len <= written->len && memcmp(lines->str, written->str, lines->len) == 0 &&
                    (!is_intact || lines->len == written->len),
                slice_of(lines));
    if (log != NULL) {
        seek_about(log);
        log_writer_close(log_writer_open(log, &error));
    }
    log_unref(log);
}

void fuzz(unsigned variant, const GPtrArray *parts)
{
    g_autofree char *directory = g_build_filename(scratch_directory(), "log", NULL);
    g_autoptr(GString) lines = g_string_new(NULL);
    struct error error = {0};
    struct log *log = NULL;
    uint64_t first;
    uint64_t size;

    is_blind = variant & VARIANT_BLIND;
    if (mkdir(directory, 0700) == 0 && log_create(directory, LOG_ID, &error) == 0)
        log = log_open(directory, LOG_ID, &error);
    require(log != NULL, slice_of_text(error.message));
    write_blocks(log, parts);
    log_byte_range(log, ALL_TABLES, &first, &size);

    /* Blocks may refer to a schema in the segment before theirs, which no writer's do. */
    bool is_readable = read_from(log, 1, lines, &error) == 0;
    require(!is_readable || lines->len == size, slice_of(lines));
    seek_about(log);
    log_unref(log);
    damage(directory, part_at(parts, 0));
    if (is_readable)
        check_reopened(directory, part_at(parts, 0).length == 0, lines);
    store_remove_tree(directory);
}
