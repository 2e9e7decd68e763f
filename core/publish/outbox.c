#include "core/publish/outbox.h"

#include "core/base/digits.h"
#include "core/model/render.h"
#include "core/publish/cascades.h"
#include "core/publish/notes.h"

enum {
    USUAL_RECORD = 16 << 10,
    HEADER_BYTES = 120, /* a stamp's numbers, and the headers' names */
};

static int send_stamped(struct publication *publication, struct outlet_topic *outlet,
                        struct message *message, struct stamp *stamp, struct error *error)
{
    stamp->number = ++outlet->count;
    publication->scratch->len = 0;
    stamp_put(stamp, publication->scratch);
    message->headers[message->header_count++] =
        (struct message_header){STAMP_HEADER, slice_of(publication->scratch)};
    return publication->ops->send(publication->publisher, outlet->topic, message, error);
}

static int release(struct publication *publication, struct outlet_topic *outlet, bool is_end,
                   struct error *error)
{
    if (!outlet->holds)
        return 0;
    outlet->holds = false;
    outlet->held_stamp.is_end = is_end;

    int result = send_stamped(publication, outlet, &outlet->held, &outlet->held_stamp, error);
    bytes_reset(&outlet->held_bytes, USUAL_RECORD);
    return result;
}

void outbox_resume(struct publication *publication, struct outlet_topic *outlet)
{
    if (!outlet->holds)
        return;
    if (!outlet->is_listed)
        g_ptr_array_add(publication->holding, outlet);
    outlet->is_listed = true;
    publication->latest = outlet;
}

void outbox_suspend(struct publication *publication)
{
    for (guint i = 0; i < publication->holding->len; i++)
        ((struct outlet_topic *)publication->holding->pdata[i])->is_listed = false;
    g_ptr_array_set_size(publication->holding, 0);
    publication->latest = NULL;
}

static void hold(struct publication *publication, struct outlet_topic *outlet,
                 const struct message *message, const struct stamp *stamp)
{
    struct message *held = &outlet->held;

    *held = *message;
    bytes_done(outlet->held_bytes,
               message_move_bytes(held, bytes_room(outlet->held_bytes, message_size(held))));
    outlet->held_stamp = *stamp;
    outlet->holds = true;
    outbox_resume(publication, outlet);
}

static int post(struct publication *publication, const struct route *route, struct message *message,
                uint64_t trx, bool is_end, struct error *error)
{
    struct outlet_topic *outlet = route->outlet;
    const struct projection *projection = route->table->projection;
    struct stamp stamp = {publication->stream, .is_end = is_end,
                          .run = route->table->state.log_id ^ publication->leaps,
                          .trail = slice_of_text(route->table->trail),
                          .schema = route->schema_text};
    char digits[LONGEST_INTEGER];

    if (publication->has_row_keys && trx != NO_NUMBER)
        message->headers[message->header_count++] =
            (struct message_header){"trx", {digits, (size_t)(digits_write(digits, trx) - digits)}};
    if (projection != NULL && projection->has_tag)
        message->headers[message->header_count++] =
            (struct message_header){TAG_HEADER, projection->tag};
    if (route->parents.length > 0)
        message->headers[message->header_count++] =
            (struct message_header){PARENTS_HEADER, route->parents};

    size_t size = message_size(message) + HEADER_BYTES + stamp.trail.length + stamp.schema.length;
    if (publication->ops->check_size(outlet->topic, size, error) != 0 ||
        release(publication, outlet, false, error) != 0)
        return -1;
    if (!is_end) {
        hold(publication, outlet, message, &stamp);
        return 0;
    }
    publication->latest = NULL;
    return send_stamped(publication, outlet, message, &stamp, error);
}

/* By the values alone, so that a row keeps its partition when a column is renamed. */
static struct slice key_values(const struct schema *schema, struct slice row, GString *out)
{
    struct reader values = reader_of(row);

    bytes_done(out, out->str);
    for (guint i = 0; i < schema->columns->len; i++) {
        struct value value = row_next(&values);
        if (schema_column(schema, i)->key_rank > 0)
            bytes_put_counted(out, value.text);
    }
    return slice_of(out);
}

static int partition_for(struct publication *publication, const struct route *route,
                         const struct record *record)
{
    const struct topic *topic = route->outlet->topic;
    struct slice basis;

    if (publication->spread == SPREAD_NOT || topic->partitions == 1)
        return 0;
    if (publication->spread == SPREAD_BY_TABLE || !route->shown->has_key ||
        record->row.data == NULL)
        basis = slice_of_text(route->shown->label);
    else if (publication->has_row_keys && record->key.data != NULL)
        basis = record->key;
    else
        basis = key_values(route->shown, record->row, publication->scratch);
    return publication->ops->partition_of(topic, basis);
}

static int blame(const struct change *change, struct error *error)
{
    struct slice row = change_identity(change);

    if (error->class != ERROR_CONFLICT)
        return -1;
    if (row.data == NULL)
        return error_wrap(error, "cannot publish %s", change->schema->label);
    return render_blame_row("cannot publish ", change->schema, row, "", error);
}

static int note_rows(struct publication *publication, struct route *route, struct error *error)
{
    publication->worker->report.rows++;
    if (route->has_published)
        return 0;
    route->has_published = true;
    return notes_put_state(publication, &route->table->state, error);
}

/* For an event about a whole table: says whose rows it may erase. */
static void add_scope(const struct publication *publication, const struct route *route,
                      const struct event *event, struct message *message)
{
    const struct projection *projection = route->table->projection;

    if (projection != NULL && projection->has_tag)
        message->headers[message->header_count++] = (struct message_header){
            TAG_COLUMN_HEADER,
            slice_of_text(schema_column(projection->to, projection->tag_column)->name)};
    else if (event->offset == NO_NUMBER &&
             config_is(publication->worker->job->config, "copy", "replace"))
        message->headers[message->header_count++] =
            (struct message_header){REPLACE_HEADER, slice_of_text("all")};
}

int outbox_add(struct publication *publication, struct route *route, const struct event *event,
               const GString *cascade, struct error *error)
{
    struct record records[MOST_RECORDS];
    int count = encoder_make_records(publication->encoder, event, records, error);

    if (count < 0)
        return error_as_conflict(error);
    if (route->parents.data == NULL)
        route->parents = cascades_name_parents(publication, route);
    for (int i = 0; i < count; i++) {
        const struct record *record = &records[i];
        struct message message = {partition_for(publication, route, record),
                                  record->key,
                                  record->value,
                                  {{record->header_name, record->header}},
                                  record->header_name != NULL};
        if (i == 0 && cascade != NULL && cascade->len > 0)
            message.headers[message.header_count++] =
                (struct message_header){CASCADE_HEADER, slice_of(cascade)};
        if (record->row.data == NULL)
            add_scope(publication, route, event, &message);
        if (record->key.data == NULL && record->row.data == NULL &&
            route->outlet->topic->is_compacted)
            continue;
        if (post(publication, route, &message, event->trx, event->last && i == count - 1, error) !=
            0)
            return blame(&event->change, error);
    }
    return change_identity(&event->change).data != NULL ? note_rows(publication, route, error) : 0;
}

int outbox_add_tombstone(struct publication *publication, struct route *route, int partition,
                         struct slice key, uint64_t trx, struct error *error)
{
    return post(publication, route, &(struct message){partition, .key = key}, trx, false, error);
}

int outbox_break_off(struct publication *publication, const struct outlet_topic *going_on,
                     struct error *error)
{
    for (guint i = 0; i < publication->holding->len; i++) {
        struct outlet_topic *outlet = publication->holding->pdata[i];
        if (release(publication, outlet, going_on == NULL || outlet != going_on, error) != 0)
            return -1;
    }
    outbox_suspend(publication);
    return 0;
}

/* For a line that has turned out to be the last that is published. Its head has no names in it. */
static void make_last(struct slice *line)
{
    static const char before[] = "\"last\":false";
    char *head = (char *)line->data;
    char *word = memmem(head, line->length, before, strlen(before));

    if (word == NULL)
        return;
    word += strlen(before) - strlen("false");
    memmove(head + 1, head, (size_t)(word - head));
    mempcpy(word + 1, "true", strlen("true"));
    *line = (struct slice){head + 1, line->length - 1};
}

int outbox_finish(struct publication *publication, struct error *error)
{
    if (publication->latest != NULL && !publication->has_row_keys)
        make_last(&publication->latest->held.value);
    return outbox_break_off(publication, NULL, error);
}
