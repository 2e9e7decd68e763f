#include "connectors/sqlite/sqlite.h"

#include "connectors/sqlite/counter.h"
#include "connectors/sqlite/query.h"
#include "connectors/sqlite/target.h"

#include <unistd.h>

static int check_settings(const struct config *connection, struct error *error)
{
    g_autofree char *path = lite_path(connection, error);

    return path != NULL ? 0 : -1;
}

/* Creates nothing. */
static int test(struct task *task, const struct config *connection, struct error *error)
{
    g_autofree char *path = lite_allowed_path(connection, error);

    if (path == NULL)
        return -1;

    g_autofree char *directory = g_path_get_dirname(path);
    bool exists = access(path, F_OK) == 0;
    if (access(directory, W_OK | X_OK) != 0 ||
        (exists ? access(path, W_OK) != 0 : errno != ENOENT)) {
        error_system(error, "cannot write to %s", path);
        return error_hint(
            error, "name a file in a directory that exists, and let the daemon write to both");
    }
    if (!exists)
        return 0;

    struct lite *lite = lite_open(task, connection, false, error);
    if (lite == NULL)
        return -1;

    int result = lite_run(lite, "SELECT 1 FROM sqlite_schema LIMIT 1", NULL, error);
    lite_close(lite);
    return result;
}

static char *sole_namespace(const struct config *connection G_GNUC_UNUSED)
{
    return g_strdup("main");
}

const struct connector sqlite_connector = {
    .schemes = (const char *const[]){"sqlite", NULL},
    .url_form = "sqlite:///path/to/file",
    .check_settings = check_settings,
    .test = test,
    .sole_namespace = sole_namespace,
    .target = &lite_target_ops,
    .query = &lite_query_ops,
    .counters = &lite_counter_ops,
};
