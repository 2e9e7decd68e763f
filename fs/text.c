/* Reading and writing the short files: config and its scratch files, control, status and so on. */
#include "core/tree/draft.h"
#include "core/watch/journal.h"
#include "fs/handle.h"
#include "fs/reply.h"
#include "fs/scratch.h"

enum {
    LONGEST_LINE = 4096,
    MOST_NOTED = 100
};

static bool is_config(const struct node *node)
{
    return node->file != NULL ? node->file->is_config : node->scratch->is_config;
}

void text_read(fuse_req_t request, struct handle *handle, size_t size, off_t offset)
{
    const struct node *node = handle->node;

    if (node->object->is_gone) {
        fuse_reply_err(request, ESTALE);
        return;
    }
    if (node->file != NULL && !handle->is_editing && (offset == 0 || handle->text->len == 0))
        permission_show(&handle->opener, node, g_string_truncate(handle->text, 0));
    reply_with_part(request, node->file != NULL ? handle->text : node->scratch->content, offset,
                    size);
}

/* An edit goes on in the text as its writer has written it, where secrets have their own length. */
static GString *text_to_edit(struct handle *handle)
{
    struct object *object = handle->node->object;

    if (!is_config(handle->node))
        return handle->node->scratch->content;
    if (!handle->is_editing || handle->draft_version != object->draft_version) {
        draft_start_edit(object);
        draft_show(object, g_string_truncate(handle->text, 0));
        handle->is_editing = true;
    }
    return handle->text;
}

static void resize(GString *text, size_t size)
{
    size_t old_size = text->len;

    g_string_set_size(text, size);
    if (size > old_size)
        memset(text->str + old_size, 0, size - old_size);
}

static int finish_edit(struct handle *handle)
{
    struct object *object = handle->node->object;
    struct error error;

    if (!is_config(handle->node))
        return 0;
    handle->is_editing = draft_write(object, slice_of(handle->text), &error) == 0;
    handle->draft_version = object->draft_version;
    if (handle->is_editing && !handle->is_edit_noted)
        journal_note(object, object->path, "config", "", &handle->opener.caller);
    handle->is_edit_noted |= handle->is_editing;
    return handle->is_editing ? 0 : error.code;
}

static int refuse_size(struct object *object)
{
    struct error error;

    error_set(&error, EFBIG, "config is larger than 1M");
    error_hint(&error, "use globs in place of long lists");
    object_set_outcome(object, &error);
    return error.code;
}

int text_truncate(struct handle *handle, off_t size)
{
    const struct file_kind *file = handle->node->file;

    if (file != NULL && !file->is_config)
        return file->take != NULL || file->takes_requests ? 0 : EACCES;
    if (size > CONFIG_MAX_BYTES)
        return refuse_size(handle->node->object);
    resize(text_to_edit(handle), (size_t)size);
    return finish_edit(handle);
}

static int edit(struct handle *handle, struct slice bytes, off_t offset, bool appends)
{
    GString *text = text_to_edit(handle);

    /* Else `echo key = value >> config` would run into a last line that lacks its newline. */
    if (appends && is_config(handle->node) && !handle->has_appended && text->len > 0 &&
        text->str[text->len - 1] != '\n' && bytes.data[0] != '\n')
        g_string_append_c(text, '\n');
    handle->has_appended = true;

    size_t start = appends ? text->len : (size_t)offset;
    if (start + bytes.length > CONFIG_MAX_BYTES)
        return refuse_size(handle->node->object);
    resize(text, MAX(text->len, start + bytes.length));
    memcpy(text->str + start, bytes.data, bytes.length);
    return finish_edit(handle);
}

struct write {
    fuse_req_t request;
    struct handle *handle;
    size_t size;
};

static void on_written(void *data, const struct error *error)
{
    g_autofree struct write *write = data;

    if (error == NULL) {
        fuse_reply_write(write->request, write->size);
        return;
    }
    /* The writer may send the same bytes again, and they must not join their own end. */
    g_string_truncate(write->handle->partial_line, 0);
    fuse_reply_err(write->request, error->code);
}

/* Events that were piped to the wrong file stay out of the journal. */
static void note_line(const struct node *node, const char *line, const struct caller *writer)
{
    g_autofree char *noted = g_strndup(line, strcspn(line, "{"));

    journal_note(node->object, node->object->path, node->file->name, noted, writer);
}

static void take_lines(struct node *node, struct slice bytes, struct request *request)
{
    g_autofree char *text = g_utf8_make_valid(bytes.data, (gssize)bytes.length);
    g_auto(GStrv) lines = g_strsplit(text + (g_str_has_prefix(text, "\uFEFF") ? 3 : 0), "\n", -1);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();

    for (char **line = lines; *line != NULL; line++) {
        if (*g_strstrip(*line) != '\0')
            g_ptr_array_add(kept, *line);
    }
    for (guint i = 0; !node->file->is_piped_to && i < MIN(kept->len, MOST_NOTED); i++)
        note_line(node, kept->pdata[i], &request->caller);
    g_ptr_array_add(kept, NULL);
    if (kept->len > 1)
        node->file->take(node->object, (char **)kept->pdata, request);
    else
        request_finish(request, NULL);
}

/* Shells ignore errors from close, so a last line without its newline is taken at the write too.
 * Only a file that is piped to must wait for the rest of it. */
static void write_lines(struct handle *handle, struct slice bytes, struct request *request)
{
    GString *pending = g_string_append_len(handle->partial_line, bytes.data, (gssize)bytes.length);
    const char *newline = memrchr(pending->str, '\n', pending->len);
    size_t whole = !handle->node->file->is_piped_to ? pending->len
                   : newline != NULL                ? (size_t)(newline + 1 - pending->str)
                                                    : 0;

    if (pending->len - whole > LONGEST_LINE)
        whole = pending->len;

    g_autoptr(GString) lines = g_string_new_len(pending->str, (gssize)whole);
    g_string_erase(pending, 0, (gssize)whole);
    take_lines(handle->node, slice_of(lines), request);
}

void text_write(fuse_req_t request, struct handle *handle, struct slice bytes, off_t offset,
                bool appends)
{
    const struct node *node = handle->node;
    struct write write = {request, handle, bytes.length};

    if (node->file != NULL && node->file->take != NULL) {
        struct request *ours = request_new(on_written, g_memdup2(&write, sizeof write));
        if (node->file->waits_long)
            reply_interruptibly(request, ours);
        ours->caller = caller_of(request);
        ours->caller.is_restricted = handle->opener.caller.is_restricted;
        write_lines(handle, bytes, ours);
        return;
    }

    int result = edit(handle, bytes, offset, appends);
    if (result != 0)
        fuse_reply_err(request, result);
    else
        fuse_reply_write(request, bytes.length);
}

/* Any close of a shared descriptor flushes, so the partial line is kept: it may yet grow. */
void text_flush(fuse_req_t request, struct handle *handle)
{
    if (handle->partial_line->len > 0)
        take_lines(handle->node, slice_of(handle->partial_line), reply_with_outcome(request));
    else
        fuse_reply_err(request, 0);
}
