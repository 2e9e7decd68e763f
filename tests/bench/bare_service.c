/*
 * Usage: bare_service FILE
 *
 * Mounts on FILE the least that answers calls.c: it looks nothing up, has no event loop and never
 * sleeps. With one caller, its rate is the limit that FUSE sets for a write and a read. It ends
 * when unmounted.
 */
#define FUSE_USE_VERSION 35

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <fuse_lowlevel.h>
#include <linux/fuse.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_CALLERS = 256
};

static long asked[MOST_CALLERS];

static void describe(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file)
{
    (void)file;
    fuse_reply_attr(request, &(struct stat){.st_ino = id, .st_mode = S_IFREG | 0600}, 3600);
}

static void open_stream(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file)
{
    static unsigned opened;
    struct fuse_open_out answer = {.fh = opened++ % MOST_CALLERS,
                                   .open_flags = FOPEN_DIRECT_IO | FOPEN_STREAM};

    (void)id, (void)file;
    fuse_reply_buf(request, (const char *)&answer, sizeof answer);
}

static void ask(fuse_req_t request, fuse_ino_t id, const char *line, size_t size, off_t offset,
                struct fuse_file_info *file)
{
    (void)id, (void)offset;
    asked[file->fh] = strtol(line + sizeof "{\"key\":" - 1, NULL, 10);
    fuse_reply_write(request, size);
}

static void answer(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset,
                   struct fuse_file_info *file)
{
    char line[128];
    long key = asked[file->fh];
    int length =
        snprintf(line, sizeof line,
                 "{\"ok\":true,\"result\":{\"id\":%ld,\"name\":\"customer %ld\"}}\n", key, key);

    (void)id, (void)size, (void)offset;
    fuse_reply_buf(request, line, (size_t)length);
}

int main(int count, char **arguments)
{
    static const struct fuse_lowlevel_ops operations = {
        .getattr = describe, .open = open_stream, .write = ask, .read = answer};
    struct fuse_args options = FUSE_ARGS_INIT(1, arguments);
    struct fuse_session *session = fuse_session_new(&options, &operations, sizeof operations, NULL);
    struct fuse_buf buffer = {0};

    if (count != 2 || session == NULL || fuse_session_mount(session, arguments[1]) != 0)
        errx(2, "usage: bare_service FILE");
    fcntl(fuse_session_fd(session), F_SETFL, O_NONBLOCK);
    for (int size; (size = fuse_session_receive_buf(session, &buffer)) > 0 || size == -EAGAIN;) {
        if (size > 0)
            fuse_session_process_buf(session, &buffer);
    }
    return 0;
}
