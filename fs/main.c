/* The daemon's command line. */
#include "connectors/kafka/connector.h"
#include "connectors/mysql/connector.h"
#include "connectors/postgres/postgres.h"
#include "connectors/sqlite/sqlite.h"
#include "core/tree/root.h"
#include "fs/mountpoint.h"
#include "fs/session.h"

#include <fcntl.h>
#include <malloc.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_USAGE = 2
};

static const char usage[] =
    "usage: cdcfs [-f] [-o OPTIONS] STATE_DIR MOUNTPOINT\n"
    "\n"
    "Mounts change data capture and replication on MOUNTPOINT, and keeps its\n"
    "objects and logs in STATE_DIR. Returns once the mount answers.\n"
    "\n"
    "  -f             stay in the foreground\n"
    "  -o config=DIR  read the daemon's settings from DIR/cdcfs.conf\n"
    "  -h, --help     show this\n";

struct options {
    int stays_in_foreground;
    int wants_help;
    char *config_directory;
    char *paths[2];
    unsigned path_count;
};

static int take_argument(void *data, const char *argument, int key,
                         struct fuse_args *kept G_GNUC_UNUSED)
{
    struct options *options = data;

    if (key != FUSE_OPT_KEY_NONOPT)
        return 1;
    if (options->path_count < G_N_ELEMENTS(options->paths))
        options->paths[options->path_count] = g_canonicalize_filename(argument, NULL);
    options->path_count++;
    return 0;
}

static int parse(struct fuse_args *arguments, struct options *options)
{
    static const struct fuse_opt known[] = {
        {"-f", offsetof(struct options, stays_in_foreground), 1},
        {"-h", offsetof(struct options, wants_help), 1},
        {"--help", offsetof(struct options, wants_help), 1},
        {"config=%s", offsetof(struct options, config_directory), 0},
        FUSE_OPT_END,
    };

    return fuse_opt_parse(arguments, options, known, take_argument);
}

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
    waitpid(child, NULL, 0);
    _exit(EXIT_FAILURE);
}

static void set_up_process(void)
{
    struct rlimit files;

    /* Each reader holds a segment open. */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGHUP, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    /* Else each thread keeps a heap of its own, as large as it ever was. */
    mallopt(M_ARENA_MAX, 2);
}

static int run(const struct options *options, struct fuse_args *arguments, struct error *error)
{
    const char *state_directory = options->paths[0];
    int started_fd = options->stays_in_foreground ? -1 : go_to_background(error);

    if (!options->stays_in_foreground && started_fd < 0)
        return -1;
    set_up_process();
    connector_register(&postgres_connector);
    connector_register(&mysql_connector);
    connector_register(&sqlite_connector);
    connector_register(&kafka_connector);

    g_autofree char *mountpoint = mountpoint_prepare(options->paths[1], state_directory, error);
    struct object *root =
        mountpoint != NULL ? root_open(state_directory, options->config_directory, error) : NULL;
    if (root == NULL)
        return -1;

    g_autofree char *name = g_strconcat("fsname=", state_directory, NULL);
    char *ours = NULL;
    fuse_opt_add_opt(&ours, "subtype=cdcfs,default_permissions");
    fuse_opt_add_opt_escaped(&ours, name);
    fuse_opt_add_arg(arguments, "-o");
    fuse_opt_add_arg(arguments, ours);
    free(ours);
    if (chdir("/") != 0)
        g_debug("staying in the working directory");
    return session_run(root, mountpoint, arguments, started_fd, error);
}

int main(int argc, char **argv)
{
    struct fuse_args arguments = FUSE_ARGS_INIT(argc, argv);
    struct options options = {0};
    struct error error;
    int status = EXIT_SUCCESS;

    if (parse(&arguments, &options) != 0 || (!options.wants_help && options.path_count != 2)) {
        g_printerr("%s", usage);
        status = EXIT_USAGE;
    } else if (options.wants_help) {
        g_print("%s", usage);
    } else if (run(&options, &arguments, &error) != 0) {
        g_autoptr(GString) text = g_string_new("cdcfs: ");
        error_show(&error, text);
        (void)fputs(text->str, stderr);
        status = EXIT_FAILURE;
    }
    fuse_opt_free_args(&arguments);
    free(options.config_directory);
    g_free(options.paths[0]);
    g_free(options.paths[1]);
    if (task_any_stray_is_running())
        _exit(status);
    return status;
}
