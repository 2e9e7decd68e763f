#include "fs/options.h"

#include <getopt.h>
#include <unistd.h>

/* `make install` sets it. */
#ifndef DEFAULT_CONFIG_DIRECTORY
#define DEFAULT_CONFIG_DIRECTORY ""
#endif

const char options_usage[] =
    "usage: cdcfs [-f] [-o OPTIONS] STATE_DIR MOUNTPOINT\n"
    "       cdcfs --check DIR\n"
    "\n"
    "Mounts change data capture and replication on MOUNTPOINT, and keeps its\n"
    "objects and logs in STATE_DIR. Returns once the mount answers.\n"
    "\n"
    "  -f             stay in the foreground, and log to standard error\n"
    "  -o config=DIR  read cdcfs.conf and the declared objects from DIR\n"
    "  --check DIR    validate such a directory, without mounting or connecting\n"
    "  -h, --help     show this\n"
    "  -V, --version  show the version\n";

/* Those that concern mount(8), systemd, or access times, which this filesystem does not keep. */
static bool is_for_others(const char *option)
{
    return g_regex_match_simple("^([xX]-.*|(comment|user|uhelper|helper)=.*|defaults|nofail|_netdev"
                                "|(no)?(auto|users?|owner|group|iversion|mand)"
                                "|(no)?(rel|strict|lazy|dir)a?time|silent|loud|)$",
                                option, 0, 0);
}

static int take_mount_option(struct options *options, const char *option, struct error *error)
{
    if (g_str_has_prefix(option, "config=")) {
        g_free(options->config_directory);
        options->config_directory = g_strdup(option + strlen("config="));
    } else if (strcmp(option, "remount") == 0) {
        error_set(error, EINVAL, "cdcfs cannot be remounted");
        return error_hint(error,
                          "send it SIGHUP to take up declared objects; else umount it first");
    } else if (!is_for_others(option)) {
        fuse_opt_add_arg(&options->for_libfuse, "-o");
        fuse_opt_add_arg(&options->for_libfuse, option);
    }
    return 0;
}

static int take_mount_options(struct options *options, const char *list, struct error *error)
{
    /* A comma may be escaped, or in quotes, as in SELinux's contexts. */
    g_auto(GStrv) each =
        g_regex_split_simple("(?<!\\\\),(?=(?:[^\"]*\"[^\"]*\")*[^\"]*$)", list, 0, 0);

    for (char **option = each; *option != NULL; option++) {
        if (take_mount_option(options, *option, error) != 0)
            return -1;
    }
    return 0;
}

static int take_flag(struct options *options, int flag, struct error *error)
{
    switch (flag) {
    case 'o':
        return take_mount_options(options, optarg, error);
    case 'f':
        if (options->is_mount_helper)
            options->purpose = PURPOSE_PRETEND;
        options->stays_in_foreground = true;
        return 0;
    case 'd':
        return take_mount_option(options, "debug", error);
    case 'c':
        options->purpose = PURPOSE_CHECK;
        g_free(options->config_directory);
        options->config_directory = g_strdup(optarg);
        return 0;
    case 'h':
    case 'V':
        options->purpose = flag == 'h' ? PURPOSE_HELP : PURPOSE_VERSION;
        return 0;
    case '?':
        return error_set(error, EINVAL, "the command line is not valid");
    default: /* one of mount(8)'s that changes nothing here */
        return 0;
    }
}

/* The system's declared objects are not for an ordinary user's own mount. */
static void settle_config_directory(struct options *options)
{
    g_autofree char *given = g_steal_pointer(&options->config_directory);

    if (given == NULL && geteuid() == 0 &&
        g_file_test(DEFAULT_CONFIG_DIRECTORY, G_FILE_TEST_IS_DIR))
        options->config_directory = g_strdup(DEFAULT_CONFIG_DIRECTORY);
    else if (given != NULL && (*given != '\0' || options->purpose == PURPOSE_CHECK))
        options->config_directory = g_canonicalize_filename(given, NULL);
}

int options_parse(struct options *options, int argc, char **argv, struct error *error)
{
    static const struct option long_flags[] = {
        {"check", required_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };
    g_autofree char *program = g_path_get_basename(argv[0]);
    int flag;

    *options = (struct options){.is_mount_helper = g_str_has_prefix(program, "mount.")};
    fuse_opt_add_arg(&options->for_libfuse, "cdcfs");

    const char *flags = options->is_mount_helper ? "fhVo:snvt:" : "fhVo:d";
    while ((flag = getopt_long(argc, argv, flags, long_flags, NULL)) != -1) {
        if (take_flag(options, flag, error) != 0)
            return -1;
    }
    settle_config_directory(options);
    if (options->purpose == PURPOSE_HELP || options->purpose == PURPOSE_VERSION ||
        (options->purpose == PURPOSE_CHECK && optind == argc))
        return 0;
    if (options->purpose == PURPOSE_CHECK || argc - optind != 2)
        return error_set(error, EINVAL, "the command line has the wrong number of paths");
    options->state_directory = g_canonicalize_filename(argv[optind], NULL);
    options->mountpoint = g_canonicalize_filename(argv[optind + 1], NULL);
    return 0;
}

void options_clear(struct options *options)
{
    fuse_opt_free_args(&options->for_libfuse);
    g_free(options->state_directory);
    g_free(options->mountpoint);
    g_free(options->config_directory);
}
