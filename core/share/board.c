#include "core/share/board.h"

#include "core/base/lock.h"
#include "core/tree/errand.h"

#define REFRESH_KEY "refresh"

enum {
    CATCH_UP_WAIT_MS = 20,
    IDLE_WAIT_MS = 5000
};

/* One connection, and what its task and the loop exchange. */
struct line {
    struct board *board;
    struct store_place place;

    GMutex lock;
    GHashTable *outbox; /* key -> text or NULL */
    uint64_t posted;
    GHashTable *inbox; /* key -> note, whose text may be NULL */
    uint64_t returned;
    bool is_caught_up;
};

struct board {
    struct object *channel;
    board_listener *listener;
    struct store_place place;
    GTree *notes;
    bool is_current;
    struct error failure;

    struct line *line; /* NULL while there is none */
    struct task *task;
    GHashTable *posting; /* key -> the uint64_t number of its latest post */
    GQueue waiting;
};

static void free_note(void *data)
{
    g_free(((struct note *)data)->text);
    g_free(data);
}

static GHashTable *table_of(GDestroyNotify free_value)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_value);
}

static int compare_keys(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

struct board *board_new(struct object *channel, board_listener *listener)
{
    struct board *board = g_new0(struct board, 1);

    board->channel = channel;
    board->listener = listener;
    board->notes = g_tree_new_full(compare_keys, NULL, g_free, free_note);
    board->posting = table_of(g_free);
    return board;
}

void board_free(struct board *board)
{
    store_place_clear(&board->place);
    g_tree_unref(board->notes);
    g_hash_table_unref(board->posting);
    g_free(board);
}

static void receive(struct line *line, const struct store_record *record)
{
    struct note note = {.position = record->position, .received = g_get_monotonic_time()};
    LOCK_FOR_BLOCK(&line->lock);

    if (record->key.data == NULL)
        return;
    note.text = record->value.data ? g_strndup(record->value.data, record->value.length) : NULL;
    g_hash_table_replace(line->inbox, g_strndup(record->key.data, record->key.length),
                         g_memdup2(&note, sizeof note));
}

/* Sets `end` to where its notes end in the store, and `posted` to the number of the last. */
static int send_outbox(struct line *line, struct store_writer *writer, uint64_t *end,
                       uint64_t *posted, struct error *error)
{
    const struct store_ops *ops = store_ops_at(&line->place);
    g_autoptr(GHashTable) outbox = NULL;
    GHashTableIter each;
    uint64_t last;
    char *text;
    char *key;

    g_mutex_lock(&line->lock);
    if (*posted != line->posted) {
        outbox = line->outbox;
        line->outbox = table_of(g_free);
        *posted = line->posted;
    }
    g_mutex_unlock(&line->lock);
    if (outbox == NULL)
        return 0;
    g_hash_table_iter_init(&each, outbox);
    while (g_hash_table_iter_next(&each, (void **)&key, (void **)&text)) {
        struct slice value = text != NULL ? slice_of_text(text) : (struct slice){0};
        if (ops->put(writer, slice_of_text(key), value, error) != 0)
            return -1;
    }
    if (ops->commit(writer, &last, &last, error) != 0)
        return -1;
    *end = last + 1;
    return 0;
}

static bool tell_loop(struct task *task, struct line *line, uint64_t returned)
{
    LOCK_FOR_BLOCK(&line->lock);

    if (!line->is_caught_up || line->returned != returned || g_hash_table_size(line->inbox) > 0)
        task_notify(task);
    line->is_caught_up = true;
    line->returned = returned;
    return line->posted != returned;
}

static int exchange(struct task *task, struct line *line, struct store_reader *reader,
                    struct store_writer *writer, struct error *error)
{
    const struct store_ops *ops = store_ops_at(&line->place);
    uint64_t end = reader->initial_end;
    struct store_record record;
    uint64_t posted = 0;

    for (;;) {
        bool is_behind = reader->next < end;
        if (!is_behind && tell_loop(task, line, posted)) {
            if (send_outbox(line, writer, &end, &posted, error) != 0)
                return -1;
            continue;
        }

        int found = ops->read(reader, is_behind ? CATCH_UP_WAIT_MS : IDLE_WAIT_MS, &record, error);
        if (found < 0)
            return -1;
        if (found > 0)
            receive(line, &record);
    }
}

static int run(struct task *task, void *data, struct error *error)
{
    struct line *line = data;
    const struct store_ops *ops = store_ops_at(&line->place);
    struct store_reader *reader = ops->open_reader(task, &line->place, 0, error);
    struct store_writer *writer =
        reader != NULL ? ops->open_writer(task, &line->place, false, error) : NULL;

    if (writer != NULL)
        exchange(task, line, reader, writer, error);
    g_clear_pointer(&writer, ops->close_writer);
    g_clear_pointer(&reader, ops->close_reader);
    return -1;
}

static gboolean has_returned(void *key G_GNUC_UNUSED, void *number, void *returned)
{
    return *(uint64_t *)number <= *(uint64_t *)returned;
}

static void take_notes(struct board *board, GHashTable *inbox)
{
    GHashTableIter each;
    struct note *note;
    char *key;

    if (!board->is_current)
        g_tree_remove_all(board->notes);
    g_hash_table_iter_init(&each, inbox);
    while (g_hash_table_iter_next(&each, (void **)&key, (void **)&note)) {
        if (note->text != NULL)
            g_tree_replace(board->notes, g_strdup(key), g_memdup2(note, sizeof *note));
        else
            g_tree_remove(board->notes, key);
        note->text = NULL;
    }
}

static void on_progressed(void *data)
{
    struct line *line = data;
    struct board *board = line->board;
    GQueue returned = G_QUEUE_INIT;
    bool was_current = board->is_current;

    if (board->line != line)
        return;
    g_mutex_lock(&line->lock);
    g_autoptr(GHashTable) inbox = line->inbox;
    line->inbox = table_of(free_note);
    uint64_t number = line->returned;
    g_mutex_unlock(&line->lock);

    take_notes(board, inbox);
    board->is_current = true;
    board->failure.code = 0;
    g_hash_table_foreach_remove(board->posting, has_returned, &number);
    while (board->waiting.head != NULL &&
           ((struct request *)board->waiting.head->data)->ticket <= number)
        request_park(board->waiting.head->data, &returned);

    g_autofree char **keys = (char **)g_hash_table_get_keys_as_array(inbox, NULL);
    for (char **key = keys; was_current && *key != NULL; key++)
        board->listener(board->channel, *key);
    if (!was_current)
        board->listener(board->channel, NULL);
    request_finish_all(&returned, NULL);
}

static void drop_line(struct board *board, const struct error *error)
{
    GQueue failed = G_QUEUE_INIT;

    board->line = NULL;
    board->is_current = false;
    board->failure = *error;
    g_hash_table_remove_all(board->posting);
    while (board->waiting.head != NULL)
        request_park(board->waiting.head->data, &failed);
    request_finish_all(&failed, error);
}

static void on_ended(struct object *channel, void *data, const struct error *error)
{
    g_autofree struct line *line = data;

    if (line->board->line == line) {
        drop_line(line->board, error);
        line->board->listener(channel, NULL);
    }
    store_place_clear(&line->place);
    g_hash_table_unref(line->outbox);
    g_hash_table_unref(line->inbox);
    g_mutex_clear(&line->lock);
}

void board_tick(struct board *board)
{
    static const struct errand_calls calls = {run, on_ended};

    if (board->line != NULL || board->place.connection == NULL || board->channel->is_gone ||
        board->channel->is_being_removed)
        return;
    board->line = g_new(struct line, 1);
    *board->line = (struct line){
        .board = board,
        .place = {config_ref(board->place.connection), g_strdup(board->place.topic)},
        .outbox = table_of(g_free),
        .inbox = table_of(free_note),
    };
    g_mutex_init(&board->line->lock);
    board->failure.code = 0;
    board->task = errand_start_reporting(board->channel, &calls, on_progressed, board->line);
}

void board_disconnect(struct board *board)
{
    struct error error;

    store_place_clear(&board->place);
    if (board->line == NULL)
        return;
    task_cancel(board->task);
    error_set(&error, ECANCELED, "the connection to the store has been closed");
    drop_line(board, &error);
}

void board_connect(struct board *board, struct store_place place)
{
    if (board->place.connection != NULL && strcmp(board->place.topic, place.topic) == 0 &&
        strcmp(config_source(board->place.connection), config_source(place.connection)) == 0) {
        store_place_clear(&place);
    } else {
        board_disconnect(board);
        board->place = place;
    }
    board_tick(board);
}

bool board_is_current(const struct board *board)
{
    return board->is_current;
}

const struct error *board_failure(const struct board *board)
{
    return board->failure.code != 0 ? &board->failure : NULL;
}

const struct store_place *board_place(const struct board *board)
{
    return &board->place;
}

const struct note *board_get(const struct board *board, const char *key)
{
    return g_tree_lookup(board->notes, key);
}

static GTreeNode *if_within(GTreeNode *node, const char *prefix)
{
    return node != NULL && g_str_has_prefix(g_tree_node_key(node), prefix) ? node : NULL;
}

GTreeNode *board_first(const struct board *board, const char *prefix)
{
    return if_within(g_tree_lower_bound(board->notes, prefix), prefix);
}

GTreeNode *board_next(GTreeNode *node, const char *prefix)
{
    return if_within(g_tree_node_next(node), prefix);
}

void board_post(struct board *board, const char *key, const char *text, struct request *request)
{
    board_tick(board);
    if (board->line == NULL) {
        if (request != NULL)
            request_fail(request, ENOTCONN, "the channel has no connection to its store");
        return;
    }
    g_mutex_lock(&board->line->lock);
    g_hash_table_replace(board->line->outbox, g_strdup(key), g_strdup(text));
    uint64_t number = ++board->line->posted;
    g_mutex_unlock(&board->line->lock);

    g_hash_table_replace(board->posting, g_strdup(key), g_memdup2(&number, sizeof number));
    task_wake(board->task);
    if (request == NULL)
        return;
    request->ticket = number;
    request_park(request, &board->waiting);
}

void board_refresh(struct board *board, struct request *request)
{
    board_post(board, REFRESH_KEY, NULL, request);
}

bool board_is_posting(const struct board *board, const char *key)
{
    return g_hash_table_contains(board->posting, key);
}
