#include "core/channel/foresight.h"

#include "core/base/lock.h"

#include <stdatomic.h>

enum {
    MOST_READERS = 2,
    MOST_LANES = 4
};

/* Renders one stretch at a time. */
struct lane {
    struct foresight *foresight;
    uint64_t start;
    struct lines lines;
    struct stream part; /* only its window */
    bool is_done;
    bool has_failed; /* then the reader's own cursor meets the cause, and reports it */
};

struct foresight {
    GThreadPool *threads;
    GMutex lock;
    GCond done;
    struct lane lanes[MOST_LANES];
    unsigned lane_count;
    GQueue planned; /* lanes, in the file's order */
    GQueue idle;
};

static atomic_uint readers;

static int render(struct lane *lane, struct error *error)
{
    /* A read is answered only once the byte after it is there too. */
    uint64_t to = lane->start + STRETCH_SIZE + 1;

    g_string_truncate(lane->part.window, 0);
    lane->part.window_start = lane->start;
    if (cursor_seek_byte(lane->lines.cursor, ALL_TABLES, &lane->part.window_start, error) != 0)
        return -1;
    return lines_fill(&lane->lines, &lane->part, to, UINT64_MAX, error);
}

static void run(void *data, void *unused G_GNUC_UNUSED)
{
    struct lane *lane = data;
    struct error ignored;

    lane->has_failed = render(lane, &ignored) != 0;

    LOCK_FOR_BLOCK(&lane->foresight->lock);
    lane->is_done = true;
    g_cond_broadcast(&lane->foresight->done);
}

struct foresight *foresight_new(struct log *log)
{
    if (g_get_num_processors() == 1)
        return NULL;
    if (atomic_fetch_add(&readers, 1) >= MOST_READERS) {
        atomic_fetch_sub(&readers, 1);
        return NULL;
    }

    struct foresight *foresight = g_new0(struct foresight, 1);
    foresight->lane_count = MIN(g_get_num_processors(), MOST_LANES);
    foresight->threads = g_thread_pool_new(run, NULL, MOST_LANES, FALSE, NULL);
    g_mutex_init(&foresight->lock);
    g_cond_init(&foresight->done);
    for (unsigned i = 0; i < foresight->lane_count; i++) {
        struct lane *lane = &foresight->lanes[i];
        lane->foresight = foresight;
        lane->part.window = g_string_new(NULL);
        lines_init_plain(&lane->lines, log, ALL_TABLES);
        g_queue_push_tail(&foresight->idle, lane);
    }
    return foresight;
}

void foresight_free(struct foresight *foresight)
{
    g_thread_pool_free(foresight->threads, TRUE, TRUE);
    for (unsigned i = 0; i < foresight->lane_count; i++) {
        lines_clear(&foresight->lanes[i].lines);
        g_string_free(foresight->lanes[i].part.window, TRUE);
    }
    g_queue_clear(&foresight->planned);
    g_queue_clear(&foresight->idle);
    g_cond_clear(&foresight->done);
    g_mutex_clear(&foresight->lock);
    g_free(foresight);
    atomic_fetch_sub(&readers, 1);
}

void foresight_plan(struct foresight *foresight, uint64_t next, uint64_t end)
{
    const struct lane *last = g_queue_peek_tail(&foresight->planned);

    for (uint64_t start = last != NULL ? last->start + STRETCH_SIZE : next;
         start < end && foresight->idle.length > 0; start += STRETCH_SIZE) {
        struct lane *lane = g_queue_pop_head(&foresight->idle);
        lane->start = start;
        lane->is_done = false;
        g_queue_push_tail(&foresight->planned, lane);
        g_thread_pool_push(foresight->threads, lane, NULL);
    }
}

static struct lane *await_first(struct foresight *foresight)
{
    struct lane *lane = g_queue_pop_head(&foresight->planned);
    LOCK_FOR_BLOCK(&foresight->lock);

    while (!lane->is_done)
        g_cond_wait(&foresight->done, &foresight->lock);
    g_queue_push_tail(&foresight->idle, lane);
    return lane;
}

bool foresight_take(struct foresight *foresight, uint64_t from, struct stream *stream,
                    struct lines *lines)
{
    const struct lane *first = g_queue_peek_head(&foresight->planned);

    if (first == NULL || from < first->start)
        return false;

    struct lane *lane = await_first(foresight);
    if (lane->has_failed || from >= stream_window_end(&lane->part))
        return foresight_take(foresight, from, stream, lines);

    GString *window = stream->window;
    struct lines own = *lines;
    stream->window = lane->part.window;
    stream->window_start = lane->part.window_start;
    *lines = lane->lines;
    lane->part.window = window;
    lane->lines = own;
    return true;
}
