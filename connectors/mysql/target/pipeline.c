/* Sending statements many at a time, within the server's max_allowed_packet. */
#include "connectors/mysql/target/target.h"

enum {
    USUAL_PACKET = 256 << 10,
    PACKET_OVERHEAD = 16,
};

struct pending {
    const struct bound_table *table;
    unsigned warnings;
};

/* The answers to one packet. */
struct answers {
    struct pipeline *pipeline;
    size_t count;
    size_t good; /* before the first that is not as expected */
    bool has_warned;
    uint64_t affected; /* by that one */
};

struct pipeline pipeline_new(struct target *target)
{
    return (struct pipeline){target, .pending = g_array_new(FALSE, FALSE, sizeof(struct pending))};
}

void pipeline_clear(struct pipeline *pipeline)
{
    g_array_unref(pipeline->pending);
    bytes_reset(&pipeline->target->sql, USUAL_PACKET);
}

static size_t longest_packet(const struct pipeline *pipeline)
{
    return pipeline->target->client->max_packet - PACKET_OVERHEAD;
}

static const struct pending *pending_at(const struct pipeline *pipeline, size_t place)
{
    return &g_array_index(pipeline->pending, struct pending,
                          MIN(place, pipeline->pending->len - 1));
}

static void take_answer(void *data, MYSQL *mysql, MYSQL_RES *given)
{
    struct answers *answers = data;
    struct pipeline *pipeline = answers->pipeline;
    g_autoptr(MYSQL_RES) rows = given;

    if (answers->good < answers->count++)
        return;
    answers->affected = mysql_affected_rows(mysql);
    answers->has_warned =
        mysql_warning_count(mysql) !=
        (answers->affected > 0 ? pending_at(pipeline, answers->good)->warnings : 0);
    if (answers->has_warned ||
        (pipeline->each_affects_one && answers->affected != 1 && !pipeline->target->is_application))
        return;
    answers->good++;
    if (rows != NULL)
        pipeline->take_rows(pipeline->data, rows);
    else
        pipeline->affected += answers->affected;
}

/* Sends the statements that have been ended, and keeps what follows them. */
int pipeline_flush(struct pipeline *pipeline, struct error *error)
{
    struct target *target = pipeline->target;
    struct answers answers = {.pipeline = pipeline};

    if (pipeline->pending->len == 0)
        return 0;

    struct slice packet = {target->sql->str, pipeline->start - strlen(";")};
    int result = client_run_each(target->client, packet, take_answer, &answers, error);
    const struct bound_table *table = pending_at(pipeline, answers.good)->table;
    bool is_latest = result == 0 && answers.good + 1 == answers.count;

    pipeline->done += answers.good;
    if (result != 0)
        refusal_explain(target, table, error);
    if (result != 0 && (answers.good == answers.count || error->class != ERROR_CONFLICT))
        return -1;
    if (answers.good < answers.count)
        return answers.has_warned ? refusal_of_warning(target, table, is_latest, error)
                                  : target_miscount(answers.affected, error);
    g_string_erase(target->sql, 0, (gssize)pipeline->start);
    g_array_set_size(pipeline->pending, 0);
    pipeline->start = 0;
    return 0;
}

static int refuse_size(const struct pipeline *pipeline, struct error *error)
{
    size_t size = pipeline->target->sql->len;

    error_set(error, EMSGSIZE,
              "a row takes %zu bytes as a statement, and the target's max_allowed_packet is %zu",
              size, pipeline->target->client->max_packet);
    error_hint(error, "SET GLOBAL max_allowed_packet = %zu;  and the applier goes on by itself",
               MIN((size_t)1 << g_bit_storage(size + PACKET_OVERHEAD), (size_t)1 << 30));
    return error_as_conflict(error);
}

int pipeline_end_statement(struct pipeline *pipeline, const struct bound_table *table,
                           unsigned warnings, struct error *error)
{
    GString *sql = pipeline->target->sql;
    struct pending pending = {table, warnings};

    if (sql->len > longest_packet(pipeline) && pipeline_flush(pipeline, error) != 0)
        return -1;
    if (sql->len > longest_packet(pipeline))
        return refuse_size(pipeline, error);
    bytes_put_byte(sql, ';');
    pipeline->start = sql->len;
    g_array_append_val(pipeline->pending, pending);
    /* The server keeps only the latest statement's warnings. */
    if (sql->len >= USUAL_PACKET ||
        (pipeline->target->has_seen_warning && pipeline->each_affects_one))
        return pipeline_flush(pipeline, error);
    return 0;
}

/* Returns how many rows it has taken, at least one. */
static size_t put_list(struct pipeline *pipeline, const struct bound_table *table,
                       const struct row_list *list, const struct slice *rows, size_t count)
{
    GString *sql = pipeline->target->sql;
    size_t limit = pipeline->start + MIN(longest_packet(pipeline), USUAL_PACKET);
    size_t tail_length = strlen(list->tail);
    struct slice separator = slice_of_text(list->separator);
    size_t taken = 1;

    g_string_append(sql, list->head);
    list->put_item(table, rows[0], sql);
    for (; taken < count && sql->len - pipeline->start < list->enough_bytes; taken++) {
        size_t length = sql->len;
        bytes_put(sql, separator.data, separator.length);
        list->put_item(table, rows[taken], sql);
        if (sql->len + tail_length > limit) {
            g_string_truncate(sql, length);
            break;
        }
    }
    g_string_append(sql, list->tail);
    return taken;
}

int pipeline_add_list(struct pipeline *pipeline, const struct bound_table *table,
                      const struct row_list *list, const struct slice *rows, size_t count,
                      struct error *error)
{
    for (size_t done = 0; done < count;) {
        done += put_list(pipeline, table, list, rows + done, MIN(count - done, list->most_items));
        if (pipeline_end_statement(pipeline, table, 0, error) != 0 ||
            (pipeline->target->has_seen_warning && pipeline_flush(pipeline, error) != 0))
            return -1;
    }
    return 0;
}
