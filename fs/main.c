/* Starts the daemon. */
#include "connectors/kafka/connector.h"
#include "connectors/mysql/connector.h"
#include "connectors/postgres/postgres.h"
#include "connectors/sqlite/sqlite.h"
#include "core/access/account.h"
#include "core/declare/check.h"
#include "core/tree/root.h"
#include "fs/logging.h"
#include "fs/mountpoint.h"
#include "fs/options.h"
#include "fs/session.h"
#include "fs/version.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_USAGE = 2,
    EXIT_MOUNT_FAILURE = 32 /* as mount(8) has it */
};

/* The parent exits here: well if the child reports that the mount answers, else as the child did.
 * This must come before any thread is started. */
static int go_to_background(struct error *error)
{
    int started[2];
    pid_t child = pipe2(started, O_CLOEXEC) == 0 ? fork() : -1;
    char byte;

    if (child < 0)
        return error_system(error, "cannot go into the background");
    close(started[child == 0 ? 0 : 1]);
    if (child == 0) {
        setsid();
        return started[1];
    }
    if (read(started[0], &byte, 1) == 1)
        _exit(EXIT_SUCCESS);

    int status = 0;
    waitpid(child, &status, 0);
    _exit(MAX(WEXITSTATUS(status), EXIT_FAILURE));
}

static void set_up_process(void)
{
    struct rlimit files;

    /* Each reader holds a segment open. */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    /* Not that of the mount helper, which is a link. */
    prctl(PR_SET_NAME, "cdcfs");
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGHUP, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    /* Else each thread keeps a heap of its own, as large as it ever was. */
    mallopt(M_ARENA_MAX, 2);
}

static int mount_and_serve(struct options *options, struct error *error)
{
    int started_fd = options->stays_in_foreground ? -1 : go_to_background(error);

    if (!options->stays_in_foreground && started_fd < 0)
        return -1;
    set_up_process();

    g_autofree char *mountpoint =
        mountpoint_prepare(options->mountpoint, options->state_directory, error);
    struct object *root =
        mountpoint != NULL ? root_open(options->state_directory, options->config_directory, error)
                           : NULL;
    if (root == NULL)
        return -1;

    g_autofree char *name = g_strconcat("fsname=", options->state_directory, NULL);
    char *ours = NULL;
    fuse_opt_add_opt(&ours, "subtype=cdcfs");
    /* The daemon itself decides who may enter. Root can share by `chown` alone. */
    if (geteuid() == 0 || account_is_assumed() || root_of(root)->roles.count > 0)
        fuse_opt_add_opt(&ours, "allow_other");
    fuse_opt_add_opt_escaped(&ours, name);
    fuse_opt_add_arg(&options->for_libfuse, "-o");
    fuse_opt_add_arg(&options->for_libfuse, ours);
    free(ours);
    if (chdir("/") != 0)
        g_debug("staying in the working directory");
    return session_run(root, mountpoint, &options->for_libfuse, started_fd, error);
}

static int check(const char *directory, struct error *error)
{
    g_autoptr(GString) report = g_string_new(NULL);
    g_autoptr(GString) mistakes = g_string_new(NULL);
    int result = declarations_check(directory, report, mistakes, error);

    (void)fputs(report->str, stdout);
    (void)fputs(mistakes->str, stderr);
    return result;
}

static int run(struct options *options, struct error *error)
{
    connector_register(&postgres_connector);
    connector_register(&mysql_connector);
    connector_register(&sqlite_connector);
    connector_register(&kafka_connector);

    if (options->purpose == PURPOSE_HELP)
        (void)fputs(options_usage, stdout);
    else if (options->purpose == PURPOSE_VERSION)
        (void)puts("cdcfs " CDCFS_VERSION);
    else if (options->purpose == PURPOSE_CHECK)
        return check(options->config_directory, error);
    else if (options->purpose == PURPOSE_MOUNT)
        return mount_and_serve(options, error);
    return 0;
}

int main(int argc, char **argv)
{
    struct options options;
    struct error error = {0};
    int status = EXIT_SUCCESS;

    logging_to_stderr();
    if (options_parse(&options, argc, argv, &error) != 0) {
        (void)fputs(error.hint[0] == '\0' ? options_usage : "", stderr);
        status = options.is_mount_helper ? EXIT_FAILURE : EXIT_USAGE;
    } else if (run(&options, &error) != 0) {
        status = options.is_mount_helper ? EXIT_MOUNT_FAILURE : EXIT_FAILURE;
    }
    if (status != EXIT_SUCCESS) {
        g_autoptr(GString) text = g_string_new(NULL);
        error_show(&error, text);
        g_warning("%s", g_strchomp(text->str));
    }
    options_clear(&options);
    if (task_any_stray_is_running())
        _exit(status);
    return status;
}
