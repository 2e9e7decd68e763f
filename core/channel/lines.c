#include "core/channel/lines.h"

enum {
    FAIR_SHARE = 1 << 20,
    NO_LINE = -1
};

void lines_init_plain(struct lines *lines, struct log *log, uint64_t table)
{
    *lines = (struct lines){.cursor = cursor_new(log),
                            .encoder = encoder_new_json(),
                            .filter = filter_for_table(table)};
}

static void note_place(struct lines *lines, const struct stream *stream, size_t start,
                       uint64_t offset)
{
    struct line_place place = {stream->window_start + start, stream_window_end(stream), offset};

    if (lines->places != NULL)
        g_array_append_val(lines->places, place);
}

/* The line at `start` has turned out to be the last of its transaction that this file shows. */
static void mark_last(struct lines *lines, GString *window, ssize_t start)
{
    char *flag = strstr(window->str + start, "false");

    memcpy(flag, "true", strlen("true"));
    g_string_erase(window, flag + strlen("true") - window->str, 1);
    if (lines->places != NULL)
        g_array_index(lines->places, struct line_place, lines->places->len - 1).end--;
}

int lines_fill(struct lines *lines, struct stream *stream, uint64_t to, uint64_t end_offset,
               struct error *error)
{
    GString *window = stream->window;
    ssize_t undecided = NO_LINE; /* the latest line, while no later one of its transaction shows */
    struct event event;
    int found = 0;

    for (size_t work = 0; cursor_offset(lines->cursor) < end_offset &&
                          (found = cursor_next(lines->cursor, &event, error)) > 0;
         work++) {
        bool shows = filter_shows(lines->filter, &event.change);
        if (shows)
            undecided = NO_LINE;
        if (undecided == NO_LINE && (stream_window_end(stream) >= to || work >= FAIR_SHARE)) {
            cursor_put_back(lines->cursor);
            return 0;
        }
        if (shows) {
            size_t start = window->len;
            if (encoder_put_lines(lines->encoder, &event, window, error) != 0) {
                cursor_put_back(lines->cursor);
                return -1;
            }
            note_place(lines, stream, start, event.offset);
            undecided =
                event.last || !encoder_shows_last(lines->encoder) ? NO_LINE : (ssize_t)start;
        } else if (event.last && undecided != NO_LINE) {
            mark_last(lines, window, undecided);
            undecided = NO_LINE;
        }
    }
    if (undecided != NO_LINE && found >= 0)
        mark_last(lines, window, undecided);
    if (found > 0)
        cursor_rest(lines->cursor);
    return found < 0 ? -1 : 0;
}

void lines_clear(struct lines *lines)
{
    cursor_free(lines->cursor);
    encoder_free(lines->encoder);
    filter_free(lines->filter);
    g_clear_pointer(&lines->places, g_array_unref);
}
