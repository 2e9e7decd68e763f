#pragma once

#include <glib-unix.h>

/* g_unix_fd_add for a hot descriptor, whose callback must not run the loop. Around each callback
 * that may not recurse, GLib takes the descriptor off its list and puts it back, which costs three
 * system calls and a needless round. */
static inline guint watch_fd(int fd, GIOCondition condition, GUnixFDSourceFunc call, void *data)
{
    guint id = g_unix_fd_add(fd, condition, call, data);

    g_source_set_can_recurse(g_main_context_find_source_by_id(NULL, id), TRUE);
    return id;
}
