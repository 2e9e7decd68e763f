/* One opener of `input`, `output` or `call`. Its requests run one after another. */
#include "core/base/json.h"
#include "core/service/inbox.h"
#include "core/service/service.h"
#include "core/tree/dialog.h"

#include <fcntl.h>

enum {
    MOST_UNREAD_BYTES = 4 << 20, /* of replies, at which the next request waits */
    MOST_WAITING_BYTES = 16 << 20,
    CALLS_A_TURN = 16,
    USUAL_TEXT = 16 << 10,
};

struct exchange {
    struct dialog dialog;
    struct call call; /* its form tells what kind of file this is */
    struct inbox inbox;
    bool is_calling;
    bool is_closed;

    bool is_pumping;
    guint pause; /* after its turn */

    GString *replies;
    size_t delivered;
    GQueue reads;
    void (*on_readable)(void *data);
    void *readable_data;

    /* Where there are no replies: the write that waits for its requests. */
    struct request *write;
    size_t done;
    GQueue interruption; /* holds a step of it */

    /* Of `output`. */
    bool has_asked;
    int end_code; /* of a read after the last row */
};

static void pump(struct exchange *exchange);

static struct exchange *exchange_of(struct call *call)
{
    return (struct exchange *)((char *)call - offsetof(struct exchange, call));
}

static size_t unread(const struct exchange *exchange)
{
    return exchange->replies->len - exchange->delivered;
}

static void put_reply(const struct call *call, const struct error *error, GString *out)
{
    if (error == NULL) {
        bytes_put_literal(out, "{\"ok\":true");
    } else {
        json_put_text(g_string_append(out, "{\"ok\":false,\"error\":"), error->message);
        if (*error->hint != '\0')
            json_put_text(g_string_append(out, ",\"hint\":"), error->hint);
        if (call->is_cut)
            bytes_put_literal(out, ",\"truncated\":true");
    }
    if (error == NULL || call->is_cut) {
        bytes_put_literal(out, ",\"result\":");
        if (service_of(call->object)->instance->job->output != NULL)
            bytes_put(out, call->result->str, call->result->len);
        else
            bytes_put_literal(out, "null");
    }
    bytes_put_literal(out, "}\n");
}

static void record_outcome(struct object *service, const struct error *error)
{
    struct error outcome;

    if (error != NULL) {
        outcome = *error;
        error_private(&outcome, "a request has failed: %s", g_strerror(error->code));
    }
    object_set_outcome(service, error != NULL ? &outcome : NULL);
}

static void finish_write(struct exchange *exchange, const struct error *error)
{
    struct request *write = g_steal_pointer(&exchange->write);

    request_finish_all(&exchange->interruption, NULL);
    if (error != NULL)
        inbox_clear(&exchange->inbox);
    if (error != NULL || exchange->done > 0)
        record_outcome(exchange->call.object, error);
    request_finish(write, error);
}

static void fail_write(struct exchange *exchange, const struct error *cause)
{
    struct error error = *cause;

    if (exchange->done > 0) {
        error.code = error.code == EINTR ? ECANCELED : error.code;
        error_wrap(&error, "the first %zu requests of the write are done, but not the next",
                   exchange->done);
    }
    finish_write(exchange, &error);
}

static void on_done(struct call *call, const struct error *error)
{
    struct exchange *exchange = exchange_of(call);

    exchange->is_calling = false;
    if (call->form == RESULT_WHOLE && !exchange->is_closed) {
        put_reply(call, error, exchange->replies);
    } else if (call->form == RESULT_LINES) {
        if (error == NULL || call->is_cut)
            bytes_put(exchange->replies, call->result->str, call->result->len);
        exchange->end_code = error != NULL ? error->code : 0;
        record_outcome(call->object, error);
    } else if (call->form == RESULT_UNSEEN && error != NULL) {
        fail_write(exchange, error);
    } else {
        exchange->done++;
    }
    bytes_reset(&call->result, USUAL_TEXT);
    if (exchange->on_readable != NULL)
        exchange->on_readable(exchange->readable_data);
    exchange->on_readable = NULL;
    pump(exchange);
}

/* Never more than one reply, so that a reader's buffer does not swallow the next. */
static void deliver(struct exchange *exchange, struct request *request)
{
    struct dialog_read *read = request->data;
    const char *start = exchange->replies->str + exchange->delivered;
    size_t length = MIN(read->size, unread(exchange));
    const char *newline = exchange->call.form == RESULT_WHOLE ? memchr(start, '\n', length) : NULL;

    read->result = (struct slice){start, newline != NULL ? (size_t)(newline + 1 - start) : length};
    exchange->delivered += read->result.length;
    request_finish(request, NULL);
    if (unread(exchange) == 0)
        bytes_reset(&exchange->replies, USUAL_TEXT);
    else if (exchange->delivered > MOST_UNREAD_BYTES)
        g_string_erase(exchange->replies, 0, (gssize)exchange->delivered);
    else
        return;
    exchange->delivered = 0;
}

static void serve_reads(struct exchange *exchange)
{
    while (exchange->reads.head != NULL) {
        struct request *request = exchange->reads.head->data;
        bool is_coming = exchange->is_calling || exchange->inbox.taken < exchange->inbox.whole;
        int end_code = exchange->call.form == RESULT_LINES ? exchange->end_code : ENOMSG;
        if (unread(exchange) > 0 || (!is_coming && end_code == 0))
            deliver(exchange, request);
        else if (!is_coming)
            request_fail(request, end_code, "there is no more to read");
        else if (!((struct dialog_read *)request->data)->may_wait)
            request_fail(request, EAGAIN, "the reply is yet to come");
        else
            return;
    }
}

static void free_exchange(struct exchange *exchange)
{
    g_string_free(exchange->call.request, TRUE);
    g_string_free(exchange->call.result, TRUE);
    g_string_free(exchange->inbox.text, TRUE);
    g_string_free(exchange->replies, TRUE);
    object_unref(exchange->call.object);
    g_free(exchange);
}

static gboolean on_pause_over(void *data)
{
    struct exchange *exchange = data;

    exchange->pause = 0;
    pump(exchange);
    return G_SOURCE_REMOVE;
}

/* Does all that can be done now, and so may free the exchange. */
static void pump(struct exchange *exchange)
{
    unsigned calls = 0;

    if (exchange->is_pumping)
        return;
    exchange->is_pumping = true;
    serve_reads(exchange);
    while (!exchange->is_calling && exchange->pause == 0 && unread(exchange) < MOST_UNREAD_BYTES &&
           inbox_take(&exchange->inbox, exchange->call.request)) {
        exchange->is_calling = true;
        call_submit(&exchange->call);
        if (++calls == CALLS_A_TURN && !exchange->is_calling)
            exchange->pause = g_idle_add_full(G_PRIORITY_DEFAULT, on_pause_over, exchange, NULL);
    }
    serve_reads(exchange);
    exchange->is_pumping = false;
    if (exchange->is_calling || exchange->pause != 0)
        return;
    if (exchange->write != NULL)
        finish_write(exchange, NULL);
    if (exchange->is_closed)
        free_exchange(exchange);
}

/* A write that has begun to commit goes on, or its writer could repeat it. */
static void on_interrupted(void *data, const struct error *error)
{
    struct exchange *exchange = data;

    if (error == NULL || (exchange->is_calling && !call_withdraw(&exchange->call)))
        return;
    exchange->is_calling = false;
    fail_write(exchange, error);
}

static void await_requests(struct exchange *exchange, struct request *write)
{
    exchange->write = write;
    exchange->done = 0;
    request_park(request_step(write, on_interrupted, exchange), &exchange->interruption);
    pump(exchange);
}

static void write_requests(struct dialog *dialog, struct slice bytes, struct request *request)
{
    struct exchange *exchange = (struct exchange *)dialog;
    struct inbox *inbox = &exchange->inbox;
    bool was_skipping = inbox->is_skipping;

    if (exchange->write != NULL || inbox_size(inbox) > MOST_WAITING_BYTES) {
        request_fail(request, ENOBUFS, "too many requests wait");
        return;
    }
    exchange->call.caller = request->caller;
    inbox_add(inbox, bytes);
    if (exchange->call.form == RESULT_WHOLE) {
        request_finish(request, NULL); /* first, so that the job runs while its caller wakes */
        pump(exchange);
    } else if (was_skipping) {
        inbox_clear(inbox);
        request_fail(request, EFBIG, "the request is too large");
    } else {
        /* Shells ignore errors from close, so a request cannot wait for its newline. */
        if (inbox_rest(inbox) == REST_CLOSED)
            inbox_end_line(inbox);
        await_requests(exchange, request);
    }
}

/* Any close of a shared descriptor comes here, so what is open is kept: it may yet grow. */
static void flush(struct dialog *dialog, struct request *request)
{
    struct exchange *exchange = (struct exchange *)dialog;
    bool is_due = exchange->call.form == RESULT_UNSEEN && exchange->write == NULL;
    enum inbox_rest rest = is_due ? inbox_rest(&exchange->inbox) : REST_NOTHING;
    struct error error;

    if (rest == REST_SCALAR) {
        inbox_end_line(&exchange->inbox);
        await_requests(exchange, request);
        return;
    }
    if (rest == REST_OPEN) {
        error_set(&error, EINVAL, "the request is refused: it ends in the middle of its JSON");
        error_hint(&error, "write each request as one line of JSON");
        object_set_outcome(exchange->call.object, &error);
    }
    request_finish(request, rest == REST_OPEN ? &error : NULL);
}

static void read_replies(struct dialog *dialog, struct request *request)
{
    struct exchange *exchange = (struct exchange *)dialog;
    struct inbox *inbox = &exchange->inbox;

    if (exchange->call.form == RESULT_LINES && !exchange->has_asked) {
        exchange->has_asked = true;
        exchange->call.caller = request->caller;
        inbox_add(inbox, slice_of_text("{}\n"));
    }
    /* Whoever waits for the reply to a line without its newline has finished it. */
    if (unread(exchange) == 0 && !exchange->is_calling && inbox->taken == inbox->whole &&
        inbox_rest(inbox) != REST_NOTHING)
        inbox_end_line(inbox);
    request_park(request, &exchange->reads);
    pump(exchange);
}

static bool poll_replies(struct dialog *dialog, void (*on_readable)(void *data), void *data)
{
    struct exchange *exchange = (struct exchange *)dialog;

    exchange->on_readable = on_readable;
    exchange->readable_data = data;
    return unread(exchange) > 0 || (exchange->call.form == RESULT_LINES && !exchange->is_calling);
}

/* A request that was taken still writes its rows, though nobody reads its reply. */
static void close_exchange(struct dialog *dialog)
{
    struct exchange *exchange = (struct exchange *)dialog;
    struct object *service = exchange->call.object;
    const struct instance *instance = service->is_broken ? NULL : supervisor_job(service);
    bool may_write = instance != NULL && instance->job->sinks->len > 0 && !service->is_gone;

    exchange->is_closed = true;
    exchange->on_readable = NULL;
    exchange->delivered = exchange->replies->len;
    if (!may_write) {
        inbox_clear(&exchange->inbox);
        g_clear_handle_id(&exchange->pause, g_source_remove);
        exchange->is_calling = exchange->is_calling && !call_withdraw(&exchange->call);
    }
    if (!may_write && exchange->write != NULL)
        finish_write(exchange, &(struct error){.code = ESHUTDOWN});
    pump(exchange);
}

struct dialog *exchange_open(struct object *service, const struct file_kind *file, int access)
{
    static const struct dialog_ops ops = {write_requests, read_replies, flush, poll_replies,
                                          close_exchange};
    struct exchange *exchange = g_new(struct exchange, 1);
    enum result_form form = !file->takes_requests ? RESULT_LINES
                            : access == O_WRONLY  ? RESULT_UNSEEN
                                                  : RESULT_WHOLE;

    *exchange = (struct exchange){
        {&ops},
        {object_ref(service), g_string_new(NULL), g_string_new(NULL), form, .done = on_done},
        {.text = g_string_new(NULL)},
        .replies = g_string_new(NULL),
    };
    return &exchange->dialog;
}
