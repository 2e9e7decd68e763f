#include "core/log/private.h"

#include "core/base/lock.h"
#include "core/base/store.h"
#include "core/base/words.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define DURABLE_FILE "durable"
/* While it is there, it names a segment that replaces all earlier ones as soon as it exists. */
#define RESTART_FILE "restart"

/* How far the log is known to be synced. It is never synced itself, so it may say too little.
 * It tells damage, which must be reported, from a torn tail. Little-endian. */
struct durable_note {
    uint64_t segment;
    uint64_t position;
    uint64_t check;
};

struct watcher {
    void (*wake)(void *data);
    void *data;
};

static struct durable_note durable_note_of(const struct log *log, uint64_t segment,
                                           uint64_t position)
{
    return (struct durable_note){GUINT64_TO_LE(segment), GUINT64_TO_LE(position),
                                 GUINT64_TO_LE(log->id ^ segment ^ position)};
}

static void write_durable_note(const struct log *log, const struct segment *segment)
{
    struct durable_note note =
        durable_note_of(log, segment->name.number, segment->end.file_position);

    store_write_at(log->durable_fd, &note, sizeof note, 0);
}

static void read_durable_note(const struct log *log, uint64_t *segment, uint64_t *position)
{
    struct durable_note note = {0};

    store_read_at(log->durable_fd, &note, sizeof note, 0);
    *segment = GUINT64_FROM_LE(note.segment);
    *position = GUINT64_FROM_LE(note.position);
    if (note.check != durable_note_of(log, *segment, *position).check)
        *segment = *position = 0;
}

int log_create(const char *directory, uint64_t id, struct error *error)
{
    struct segment_name name = {directory, id, 1};

    return segment_create(&name, &(struct mark){.offset = 1, .trx = 1}, &(struct checkpoint){0},
                          error);
}

/* Finds the lowest and the highest number among the segments' files. */
static void find_segments(const char *directory, uint64_t *first, uint64_t *last)
{
    g_autoptr(GDir) files = g_dir_open(directory, 0, NULL);
    const char *file;

    *first = UINT64_MAX;
    *last = 1;
    while (files != NULL && (file = g_dir_read_name(files)) != NULL) {
        g_autofree char *stem = g_strndup(file, strcspn(file, "."));
        uint64_t number;
        if (g_str_has_suffix(file, ".log") && words_to_number(stem, &number)) {
            *first = MIN(*first, number);
            *last = MAX(*last, number);
        }
    }
    *first = MIN(*first, *last);
}

static void add_segment(struct log *log, struct segment *segment)
{
    if (log->segments->len > 0) {
        tally_add_all(log->finished_bytes, log_last_segment(log)->bytes);
        log->finished_disk_bytes += log_last_segment(log)->end.file_position;
    }
    g_ptr_array_add(log->segments, segment);
}

void log_add_segment(struct log *log, struct segment *segment)
{
    LOCK_FOR_BLOCK(&log->lock);

    add_segment(log, segment);
}

static int forget_restart(const struct log *log, struct error *error)
{
    g_autofree char *path = g_build_filename(log->directory, RESTART_FILE, NULL);

    return unlink(path) == 0 ? store_sync_directory(log->directory, error) : 0;
}

static int finish_restart(const struct log *log, struct error *error)
{
    g_autoptr(GString) note = store_read(log->directory, RESTART_FILE, error);
    struct segment_name name = {log->directory, log->id, 0};
    uint64_t last;

    if (note == NULL || note->len == 0)
        return note != NULL ? 0 : -1;
    find_segments(log->directory, &name.number, &last);
    for (; last == g_ascii_strtoull(note->str, NULL, 10) && name.number < last; name.number++)
        segment_delete(&name);
    return store_sync_directory(log->directory, error) == 0 ? forget_restart(log, error) : -1;
}

static int open_segments(struct log *log, struct error *error)
{
    struct segment_name name = {log->directory, log->id, 0};
    uint64_t durable_segment;
    uint64_t durable_position;
    uint64_t last;

    read_durable_note(log, &durable_segment, &durable_position);
    find_segments(log->directory, &name.number, &last);
    for (last = MAX(last, durable_segment); name.number <= last; name.number++) {
        struct segment *segment =
            name.number < last
                ? segment_open_finished(&name, error)
                : segment_open_last(&name, last == durable_segment ? durable_position : 0,
                                    &log->checkpoint, error);
        if (segment == NULL)
            return error->code == ENOENT ? segment_blame(&name, 0, error) : -1;

        bool follows =
            log->segments->len == 0 || log_last_segment(log)->end.offset == segment->start.offset;
        log_add_segment(log, segment);
        if (!follows) {
            const struct segment *before = log_segment(log, log->segments->len - 2);
            error_set(error, EBADMSG, "the events from offset %" PRIu64 " on are missing",
                      before->end.offset);
            return segment_blame(&before->name, before->end.file_position, error);
        }
    }
    write_durable_note(log, log_last_segment(log));
    log->news_offset = log_last_segment(log)->end.offset;
    return 0;
}

struct log *log_open(const char *directory, uint64_t id, struct error *error)
{
    g_autofree char *durable_path = g_build_filename(directory, DURABLE_FILE, NULL);
    struct log *log = g_atomic_rc_box_new0(struct log);

    log->directory = g_strdup(directory);
    log->known_id = log->id = id;
    g_mutex_init(&log->lock);
    log->segments = g_ptr_array_new_with_free_func(segment_free);
    log->trimmed_bytes = tally_new();
    log->finished_bytes = tally_new();
    log->watchers = g_array_new(FALSE, FALSE, sizeof(struct watcher));
    log->news = schema_set_new();
    log->durable_fd = open(durable_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (log->durable_fd < 0)
        error_system(error, "cannot open the log in %s", directory);
    else if (finish_restart(log, error) == 0 && open_segments(log, error) == 0)
        return log;
    log_unref(log);
    return NULL;
}

struct log *log_ref(struct log *log)
{
    return g_atomic_rc_box_acquire(log);
}

static void clear(void *data)
{
    struct log *log = data;

    if (log->durable_fd >= 0)
        close(log->durable_fd);
    g_ptr_array_unref(log->segments);
    g_array_unref(log->trimmed_bytes);
    g_array_unref(log->finished_bytes);
    g_array_unref(log->watchers);
    g_hash_table_unref(log->news);
    g_mutex_clear(&log->lock);
    g_free(log->directory);
}

void log_unref(struct log *log)
{
    if (log != NULL)
        g_atomic_rc_box_release_full(log, clear);
}

const char *log_directory(const struct log *log)
{
    return log->directory;
}

uint64_t log_id(const struct log *log)
{
    return log->known_id;
}

void log_set_id(struct log *log, uint64_t id)
{
    log->known_id = id;
}

bool log_has_begun(struct log *log)
{
    LOCK_FOR_BLOCK(&log->lock);

    return log->checkpoint.resume[0] != '\0';
}

void log_get_state(struct log *log, struct log_state *state)
{
    LOCK_FOR_BLOCK(&log->lock);

    state->first = log_segment(log, 0)->start;
    state->end = log_last_segment(log)->end;
    state->can_trim = log->segments->len > 1;
    state->checkpoint = log->checkpoint;
    state->disk_bytes = log->finished_disk_bytes + state->end.file_position;
}

void log_byte_range(struct log *log, uint64_t table, uint64_t *first, uint64_t *end)
{
    LOCK_FOR_BLOCK(&log->lock);

    *first = tally_get(log->trimmed_bytes, table);
    *end = tally_get(log->finished_bytes, table) + tally_get(log_last_segment(log)->bytes, table);
}

void log_watch(struct log *log, void (*wake)(void *data), void *data)
{
    LOCK_FOR_BLOCK(&log->lock);
    struct watcher watcher = {wake, data};

    g_array_append_val(log->watchers, watcher);
}

void log_unwatch(struct log *log, void *data)
{
    LOCK_FOR_BLOCK(&log->lock);

    for (guint i = log->watchers->len; i-- > 0;) {
        if (g_array_index(log->watchers, struct watcher, i).data == data)
            g_array_remove_index_fast(log->watchers, i);
    }
}

GHashTable *log_take_news(struct log *log, uint64_t *first, uint64_t *end)
{
    LOCK_FOR_BLOCK(&log->lock);
    GHashTable *news = log->news;

    log->news = schema_set_new();
    *first = log->news_offset;
    *end = log->news_offset = log_last_segment(log)->end.offset;
    return news;
}

static gboolean add_to_news(void *schema, void *unused G_GNUC_UNUSED, void *log)
{
    schema_set_add(((struct log *)log)->news, schema);
    return TRUE;
}

void log_publish(struct log *log, const struct indexer *indexer, uint64_t index_size,
                 GHashTable *news)
{
    GArray *bytes = indexer_total_bytes(indexer);

    g_mutex_lock(&log->lock);
    struct segment *segment = log_last_segment(log);
    g_array_unref(segment->bytes);
    segment->bytes = bytes;
    segment->end = indexer->end;
    segment->index_size = index_size;
    log->checkpoint = indexer->checkpoint;
    g_hash_table_foreach_remove(news, add_to_news, log);
    for (guint i = 0; i < log->watchers->len; i++) {
        struct watcher watcher = g_array_index(log->watchers, struct watcher, i);
        watcher.wake(watcher.data);
    }
    g_mutex_unlock(&log->lock);
    write_durable_note(log, segment);
}

bool log_trim(struct log *log, bool (*may_go)(const struct mark *end, void *data), void *data)
{
    g_mutex_lock(&log->lock);
    struct segment *oldest = log_segment(log, 0);
    bool goes = log->segments->len > 1 && may_go(&oldest->end, data);
    struct segment_name name = oldest->name;
    if (goes) {
        tally_add_all(log->trimmed_bytes, oldest->bytes);
        log->finished_disk_bytes -= oldest->end.file_position;
        g_ptr_array_remove_index(log->segments, 0);
    }
    g_mutex_unlock(&log->lock);

    /* One durable deletion at a time, so that a power loss leaves no hole among the segments. */
    if (goes) {
        struct error ignored;
        segment_delete(&name);
        store_sync_directory(log->directory, &ignored);
    }
    return goes;
}

bool log_always(const struct mark *end G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    return true;
}

int log_restart(struct log *log, const struct mark *start, const struct checkpoint *checkpoint,
                struct error *error)
{
    struct segment *segment = NULL;
    struct checkpoint stored;

    g_mutex_lock(&log->lock);
    struct segment_name name = log_last_segment(log)->name;
    g_mutex_unlock(&log->lock);

    g_autofree char *note = g_strdup_printf("%" PRIu64 "\n", ++name.number);
    if (store_write_text(log->directory, RESTART_FILE, note, error) == 0 &&
        segment_create(&name, start, checkpoint, error) == 0)
        segment = segment_open_last(&name, 0, &stored, error);
    if (segment == NULL) {
        segment_delete(&name);
        forget_restart(log, &(struct error){0});
        return -1;
    }
    g_mutex_lock(&log->lock);
    log->checkpoint = stored;
    log->news_offset = start->offset;
    add_segment(log, segment);
    g_mutex_unlock(&log->lock);
    while (log_trim(log, log_always, NULL))
        continue;
    return forget_restart(log, error);
}
