#include "fs/session.h"

#include "core/access/account.h"
#include "core/base/watch_fd.h"
#include "core/tree/root.h"
#include "fs/directory.h"
#include "fs/file.h"
#include "fs/logging.h"
#include "fs/reply.h"
#include "fs/unmounter.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <malloc.h>
#include <sys/statvfs.h>
#include <unistd.h>

struct serving {
    struct filesystem filesystem;
    struct unmounter unmounter;
    struct fuse_buf buffer;
    bool is_over;
};

static void detach_from_terminal(int started_fd)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);

    for (int fd = STDIN_FILENO; null >= 0 && fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    if (null > STDERR_FILENO)
        close(null);
    if (write(started_fd, "", 1) != 1)
        g_debug("nobody waits for the mount");
    close(started_fd);
}

static void initialize(void *data, struct fuse_conn_info *connection)
{
    struct filesystem *filesystem = data;

    /* The last would have the kernel ask for attributes with a handle, which means
     * SEEK_END here. */
    connection->want &=
        ~(unsigned)(FUSE_CAP_ASYNC_DIO | FUSE_CAP_SPLICE_READ | FUSE_CAP_AUTO_INVAL_DATA);
    if (filesystem->started_fd >= 0)
        logging_to_syslog();
    root_start(filesystem->root);
    if (filesystem->started_fd >= 0)
        detach_from_terminal(filesystem->started_fd);
}

static void describe_disk(fuse_req_t request, fuse_ino_t id G_GNUC_UNUSED)
{
    struct statvfs disk;

    if (statvfs(filesystem_of(request)->root->directory, &disk) == 0)
        fuse_reply_statfs(request, &disk);
    else
        fuse_reply_err(request, errno);
}

/* Takes several in a row where they are waiting, which saves a round of the loop for each. */
static void take_requests(struct serving *serving)
{
    enum {
        MOST_IN_A_ROW = 16
    };
    struct fuse_session *session = serving->filesystem.session;

    for (int taken = 0, size = 1; taken < MOST_IN_A_ROW && size > 0 && !serving->is_over; taken++) {
        size = fuse_session_receive_buf(session, &serving->buffer);
        if (size > 0)
            fuse_session_process_buf(session, &serving->buffer);
        serving->is_over |=
            fuse_session_exited(session) || (size <= 0 && size != -EINTR && size != -EAGAIN);
    }
}

static gboolean on_request(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, void *data)
{
    take_requests(data);
    return G_SOURCE_CONTINUE;
}

static gboolean on_signal(void *data)
{
    ((struct serving *)data)->is_over = true;
    return G_SOURCE_CONTINUE;
}

static gboolean on_hangup(void *root)
{
    root_reload(root);
    return G_SOURCE_CONTINUE;
}

/* By itself glibc gives back only the top of a heap, so the daemon would stay as large as it ever
 * was. */
static gboolean return_free_memory(void *unused G_GNUC_UNUSED)
{
    malloc_trim(0);
    return G_SOURCE_CONTINUE;
}

/* A service's caller comes back within microseconds, for its reply or with its next request. That
 * is sooner than a sleeping core wakes. */
static bool expects_talk(const struct filesystem *filesystem)
{
    enum {
        POLLING_US = 100
    };

    return g_get_monotonic_time() - filesystem->last_talk < POLLING_US;
}

/* A read takes less time than a round of the loop, and so notices a request sooner. */
static void poll_briefly(struct serving *serving)
{
    enum {
        READS_A_ROUND = 4
    };

    for (int i = 0; i < READS_A_ROUND; i++)
        take_requests(serving);
    g_main_context_iteration(NULL, FALSE);
}

static void serve(struct serving *serving)
{
    enum {
        TRIM_EVERY_S = 10
    };
    int fd = fuse_session_fd(serving->filesystem.session);
    guint trimming = g_timeout_add_seconds(TRIM_EVERY_S, return_free_memory, NULL);
    guint requests = watch_fd(fd, G_IO_IN | G_IO_ERR | G_IO_HUP, on_request, serving);
    guint hangup = g_unix_signal_add(SIGHUP, on_hangup, serving->filesystem.root);
    bool may_poll = g_get_num_processors() > 1;

    /* A request can be withdrawn between the poll and the read. */
    g_unix_set_fd_nonblocking(fd, TRUE, NULL);
    while (!serving->is_over) {
        if (may_poll && expects_talk(&serving->filesystem))
            poll_briefly(serving);
        else
            g_main_context_iteration(NULL, TRUE);
    }
    g_source_remove(trimming);
    g_source_remove(hangup);
    (void)signal(SIGHUP, SIG_IGN);
    g_source_remove(requests);
}

static int mount_session(struct serving *serving, const char *mountpoint, struct error *error)
{
    account_borrow_root();

    int result = account_is_assumed() ? unmounter_start(&serving->unmounter, mountpoint, error) : 0;
    if (result == 0 && fuse_session_mount(serving->filesystem.session, mountpoint) != 0) {
        error_set(error, EIO, "cannot mount on %s", mountpoint);
        result = error_hint(error, "this user needs access to /dev/fuse, and to the mount point");
    }
    account_give_up_root();
    return result;
}

int session_run(struct object *root, const char *mountpoint, struct fuse_args *arguments,
                int started_fd, struct error *error)
{
    struct fuse_lowlevel_ops operations = {.init = initialize, .statfs = describe_disk};
    struct serving serving = {.filesystem = {.root = root, .started_fd = started_fd}};
    struct filesystem *filesystem = &serving.filesystem;
    guint terminate = g_unix_signal_add(SIGTERM, on_signal, &serving);
    guint interrupt = g_unix_signal_add(SIGINT, on_signal, &serving);
    int result = 0;

    directory_add_operations(&operations);
    file_add_operations(&operations);
    filesystem->handles = g_hash_table_new(NULL, NULL);
    nodes_set_up(filesystem);
    filesystem->session = fuse_session_new(arguments, &operations, sizeof operations, filesystem);
    if (filesystem->session == NULL) {
        error_set(error, EINVAL, "a mount option is not valid");
        result = error_hint(error, "see cdcfs --help");
    } else if ((result = mount_session(&serving, mountpoint, error)) == 0) {
        serve(&serving);
    }

    root_close(root);
    handles_release_all(filesystem);
    unmounter_finish(&serving.unmounter, result == 0 ? fuse_session_fd(filesystem->session) : -1);
    if (result == 0)
        fuse_session_unmount(filesystem->session);
    g_clear_pointer(&filesystem->session, fuse_session_destroy);
    free(serving.buffer.mem);
    g_hash_table_unref(filesystem->handles);
    nodes_free(filesystem);
    g_source_remove(terminate);
    g_source_remove(interrupt);
    return result;
}
