#include "core/service/inbox.h"

#include "core/service/job.h"

enum {
    USUAL_TEXT = 16 << 10
};

static void start_line(struct inbox *inbox, size_t start)
{
    *inbox = (struct inbox){inbox->text, inbox->taken, start, inbox->is_skipping, .scanned = 0};
}

void inbox_end_line(struct inbox *inbox)
{
    bytes_put_byte(inbox->text, '\n');
    start_line(inbox, inbox->text->len);
}

void inbox_clear(struct inbox *inbox)
{
    bytes_reset(&inbox->text, USUAL_TEXT);
    inbox->taken = 0;
    start_line(inbox, 0);
}

void inbox_add(struct inbox *inbox, struct slice bytes)
{
    const char *end = bytes.data + bytes.length;
    const char *start = inbox->is_skipping ? memchr(bytes.data, '\n', bytes.length) : bytes.data;

    if (start == NULL)
        return;
    inbox->is_skipping = false;
    if (inbox->taken > inbox_size(inbox)) {
        g_string_erase(inbox->text, 0, (gssize)inbox->taken);
        inbox->whole -= inbox->taken;
        inbox->taken = 0;
    }
    bytes_put(inbox->text, start, (size_t)(end - start));

    const char *newline = memrchr(start, '\n', (size_t)(end - start));
    if (newline != NULL)
        start_line(inbox, inbox->text->len - (size_t)(end - newline - 1));
    if (inbox->text->len - inbox->whole > MOST_REQUEST_BYTES) {
        inbox_end_line(inbox);
        inbox->is_skipping = true;
    }
}

bool inbox_take(struct inbox *inbox, GString *line)
{
    bool is_found = false;

    while (!is_found && inbox->taken < inbox->whole) {
        const char *start = inbox->text->str + inbox->taken;
        size_t length = (size_t)((const char *)rawmemchr(start, '\n') - start);
        inbox->taken += length + 1;
        is_found = strspn(start, " \t\r") < length || length > MOST_REQUEST_BYTES;
        if (is_found)
            bytes_put(g_string_truncate(line, 0), start, length);
    }
    if (inbox_size(inbox) == 0)
        inbox_clear(inbox);
    return is_found;
}

enum inbox_rest inbox_rest(struct inbox *inbox)
{
    const char *line = inbox->text->str + inbox->whole;
    size_t length = inbox->text->len - inbox->whole;

    for (; inbox->scanned < length; inbox->scanned++) {
        char byte = line[inbox->scanned];
        if (!inbox->is_in_string)
            inbox->depth += (byte == '{' || byte == '[') - (byte == '}' || byte == ']');
        inbox->is_in_string ^= byte == '"' && !inbox->is_escaped;
        inbox->is_escaped = byte == '\\' && !inbox->is_escaped;
    }
    if (inbox->depth > 0 || inbox->is_in_string)
        return REST_OPEN;
    while (length > 0 && g_ascii_isspace(line[length - 1]))
        length--;
    if (length == 0)
        return REST_NOTHING;
    return strchr("}]\"", line[length - 1]) != NULL ? REST_CLOSED : REST_SCALAR;
}
