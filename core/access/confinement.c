#include "core/access/confinement.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static GStrv allowed; /* NULL if nothing is confined */
static char *forbidden;

/* The libraries would offer a password from there to any server, or take a path from there. */
static void clear_environment(void)
{
    g_auto(GStrv) names = g_listenv();

    for (char **name = names; *name != NULL; name++) {
        if (g_regex_match_simple("^(PG[A-Z]+|(LIB)?(MYSQL|MARIADB)_[A-Z_]+)$", *name, 0, 0))
            g_unsetenv(*name);
    }
}

int confinement_check_settings(const struct config *settings, struct error *error)
{
    g_auto(GStrv) directories = config_list(settings, "allow_paths");

    for (char **directory = directories; *directory != NULL; directory++) {
        if (g_path_is_absolute(*directory))
            continue;
        error_set(error, EINVAL, "allow_paths: \"%s\" is not an absolute path", *directory);
        return error_hint(error, "list directories that start with /, separated by commas");
    }
    return 0;
}

void confinement_set_up(const struct config *settings, bool is_needed, const char *state_directory)
{
    g_auto(GStrv) directories = config_list(settings, "allow_paths");

    if (!is_needed && *directories == NULL)
        return;
    allowed = g_steal_pointer(&directories);
    forbidden = g_strdup(state_directory);
    clear_environment();
}

bool confinement_holds(const struct config *connection)
{
    return allowed != NULL && !config_is_vouched_for(connection);
}

/* Where an absolute path leads, or would once it is made; NULL if that cannot be told. */
static char *resolve(const char *path)
{
    char *real = realpath(path, NULL);
    struct stat dangling_link;

    if (real != NULL || lstat(path, &dangling_link) == 0)
        return real;

    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *real_parent = strcmp(name, "..") != 0 ? resolve(parent) : NULL;
    return real_parent != NULL ? g_build_filename(real_parent, name, NULL) : NULL;
}

static bool is_within(const char *real, const char *directory)
{
    g_autofree char *top = resolve(directory);
    size_t length = top != NULL ? strlen(top) : 0;

    return top != NULL && strncmp(real, top, length) == 0 &&
           (length == 1 || real[length] == '/' || real[length] == '\0');
}

static bool is_allowed(const char *path)
{
    g_autofree char *real =
        g_path_is_absolute(path) && strlen(path) < PATH_MAX ? resolve(path) : NULL;

    if (real == NULL || is_within(real, forbidden))
        return false;
    for (char **directory = allowed; *directory != NULL; directory++) {
        if (is_within(real, *directory))
            return true;
    }
    return false;
}

static int refuse(const char *key, const char *path, struct error *error)
{
    g_autofree char *list = g_strjoinv(", ", allowed);

    error_set(error, EACCES, "%s: %s is outside the directories that cdcfs.conf allows", key, path);
    return error_hint(
        error,
        "keep it under one of allow_paths (now %s) and out of the state directory, or "
        "have its directory added there and mount again",
        *list != '\0' ? list : "none");
}

int confinement_check(const struct config *connection, const char *key, const char *path,
                      struct error *error)
{
    if (path == NULL || !confinement_holds(connection) || is_allowed(path))
        return 0;
    return refuse(key, path, error);
}

int confinement_check_opened(const struct config *connection, const char *key, const char *path,
                             int fd, struct error *error)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);

    return confinement_check(connection, key, link, error) == 0 ? 0 : refuse(key, path, error);
}
