#include "core/watch/journal.h"

#include "core/base/json.h"
#include "core/base/secrets.h"
#include "core/base/store.h"
#include "core/tree/files.h"
#include "core/tree/root.h"
#include "core/tree/stream.h"

#include <fcntl.h>
#include <pwd.h>
#include <unistd.h>

#define STORED_FILE "journal"

/* Beyond the limit, the older half goes. */
enum {
    LIMIT = 2 << 20,
    LONGEST_TEXT = 500,
    MOST_REFUSALS_AN_HOUR = 100
};

struct journal {
    char *directory;
    GString *lines;
    uint64_t first; /* the bytes that have gone since the mount */
    size_t stored;  /* how much of `lines` is in the file */
    int64_t modified;
    GHashTable *refusals; /* uid -> how many in this hour */
    int64_t hour;
};

struct journal *journal_load(const char *state_directory)
{
    struct journal *journal = g_new0(struct journal, 1);
    struct error ignored;
    GString *lines = store_read(state_directory, STORED_FILE, &ignored);

    journal->refusals = g_hash_table_new(NULL, NULL);
    journal->directory = g_strdup(state_directory);
    journal->lines = lines != NULL ? lines : g_string_new(NULL);
    journal->modified = g_get_real_time();

    /* It is not synced, so a crash can leave zeros or half a line at its end. */
    const char *end = strrchr(journal->lines->str, '\n');
    g_string_truncate(journal->lines, end != NULL ? (size_t)(end + 1 - journal->lines->str) : 0);
    journal->stored = journal->lines->len;
    return journal;
}

void journal_free(struct journal *journal)
{
    if (journal == NULL)
        return;
    g_string_free(journal->lines, TRUE);
    g_hash_table_unref(journal->refusals);
    g_free(journal->directory);
    g_free(journal);
}

/* On a full disk the lines wait in memory. */
static void store(struct journal *journal)
{
    g_autofree char *path = g_build_filename(journal->directory, STORED_FILE, NULL);
    const GString *lines = journal->lines;
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

    if (fd < 0)
        return;
    if (ftruncate(fd, (off_t)journal->stored) == 0 &&
        store_write_at(fd, lines->str + journal->stored, lines->len - journal->stored,
                       journal->stored) == 0)
        journal->stored = lines->len;
    close(fd);
}

static void shorten(struct journal *journal)
{
    size_t count =
        (size_t)(strchr(journal->lines->str + LIMIT / 2, '\n') + 1 - journal->lines->str);

    g_string_erase(journal->lines, 0, (gssize)count);
    journal->first += count;
    journal->stored = 0;
}

static void put_field(GString *line, const char *key, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)strnlen(text, LONGEST_TEXT));

    g_string_append_printf(line, ",\"%s\":", key);
    json_put_text(line, valid);
}

static void put_caller(GString *line, const struct caller *caller)
{
    struct passwd *found = NULL;
    struct passwd account;
    char buffer[4096];

    getpwuid_r(caller->uid, &account, buffer, sizeof buffer, &found);
    put_field(line, "user", found != NULL ? found->pw_name : "");
    g_string_append_printf(line, ",\"uid\":%u,\"pid\":%d", caller->uid, caller->pid);
}

void journal_note(struct object *any, const char *path, const char *event, const char *text,
                  const struct caller *caller)
{
    struct journal *journal = root_of(any)->journal;
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%FT%T.%fZ");
    g_autofree char *masked =
        caller != NULL && strpbrk(text, "=@ ") != NULL ? secrets_mask(text) : NULL;
    size_t start = journal->lines->len;

    g_string_append_printf(journal->lines, "{\"time\":\"%s\"", time);
    put_field(journal->lines, "object", *path != '\0' ? path : "/");
    put_field(journal->lines, "event", event);
    put_field(journal->lines, "text", masked != NULL ? masked : text);
    if (caller != NULL)
        put_caller(journal->lines, caller);
    g_string_append(journal->lines, "}\n");
    g_message("%.*s", (int)(journal->lines->len - start - 1), journal->lines->str + start);
    journal->modified = g_get_real_time();
    if (journal->lines->len > LIMIT)
        shorten(journal);
    store(journal);
    streams_wake(object_root(any));
}

void journal_note_refusal(struct object *any, const char *path, const char *what,
                          const struct caller *caller)
{
    struct journal *journal = root_of(any)->journal;
    int64_t hour = g_get_monotonic_time() / G_TIME_SPAN_HOUR;
    void *uid = GUINT_TO_POINTER(caller->uid);

    if (journal->hour != hour)
        g_hash_table_remove_all(journal->refusals);
    journal->hour = hour;

    unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(journal->refusals, uid));
    if (count > MOST_REFUSALS_AN_HOUR)
        return;
    g_hash_table_insert(journal->refusals, uid, GUINT_TO_POINTER(count + 1));
    journal_note(any, path, "refused",
                 count < MOST_REFUSALS_AN_HOUR ? what : "more, which go unrecorded this hour",
                 caller);
}

void journal_note_state(struct object *object)
{
    const char *state = object->is_gone ? NULL : status_state(object);

    if (state == NULL || g_strcmp0(state, object->noted_state) == 0)
        return;
    object->noted_state = state;
    journal_note(object, object->path, "state", state, NULL);
}

void journal_measure(struct object *root, struct file_span *extent)
{
    const struct journal *journal = root_of(root)->journal;

    *extent =
        (struct file_span){journal->first, journal->first + journal->lines->len, journal->modified};
}

/* The lines are in memory, so there is nothing for a fill to do. */
static int prepare(struct stream *stream, uint64_t offset, struct error *error)
{
    const struct journal *journal = root_of(stream->object)->journal;

    if (offset < journal->first) {
        error_set(error, ERANGE, "that part of the journal is no longer kept");
        return error_hint(error, "open it again");
    }

    size_t start = MIN(offset - journal->first, journal->lines->len);
    stream->window_start = offset;
    g_string_append_len(g_string_truncate(stream->window, 0), journal->lines->str + start,
                        (gssize)(journal->lines->len - start));
    return 1;
}

static void free_stream(struct stream *stream)
{
    g_free(stream);
}

struct stream *journal_open(struct object *root, const struct file_kind *file,
                            const struct opener *opener, struct error *error G_GNUC_UNUSED)
{
    static const struct stream_ops ops = {.prepare = prepare, .free = free_stream};
    struct stream *stream = g_new(struct stream, 1);

    stream_init(stream, &ops, root, file->follows);
    stream->next_read = opener->first;
    return stream;
}
