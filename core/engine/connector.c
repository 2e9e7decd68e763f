#include "core/engine/connector.h"

#include "core/access/confinement.h"
#include "core/model/standard.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static GSList *connectors;

void connector_register(const struct connector *connector)
{
    connectors = g_slist_append(connectors, (void *)connector);
}

const struct connector *connector_find(const struct config *connection, struct error *error)
{
    const char *url = config_text(connection, "url");
    const char *scheme = g_uri_peek_scheme(url);
    g_autoptr(GString) known = g_string_new(NULL);

    for (GSList *each = connectors; each != NULL; each = each->next) {
        const struct connector *connector = each->data;
        if (scheme != NULL && g_strv_contains(connector->schemes, scheme) &&
            g_str_has_prefix(url + strlen(scheme), "://"))
            return connector;
        g_string_append_printf(known, "%s%s", known->len ? " or " : "", connector->url_form);
    }
    error_set(error, EINVAL, "url does not start with a known scheme");
    error_hint(error, "write, without quotes: url = %s", known->str);
    return NULL;
}

const struct connector *connector_of(const struct config *connection)
{
    struct error impossible;

    return connector_find(connection, &impossible);
}

const struct connector *connector_of_dialect(const char *dialect)
{
    for (GSList *each = connectors; each != NULL; each = each->next) {
        const struct connector *connector = each->data;
        if (strcmp(connector->schemes[0], dialect) == 0)
            return connector;
    }
    return NULL;
}

void connector_measure_any(const struct schema *schema, const struct column *column,
                           struct extent *extent)
{
    const struct connector *origin = connector_of_dialect(schema->dialect);

    *extent = standard_extent(standard_type_of(column));
    if (origin != NULL && origin->snapshot != NULL)
        origin->measure_column(schema, column, extent);
    if (extent->type != column->type)
        *extent = (struct extent){.type = column->type};
}

int connector_check_snapshots(const struct config *source, const char *what, struct error *error)
{
    if (connector_of(source)->snapshot != NULL)
        return 0;
    error_set(error, ENOTSUP, "%s needs the source's tables, and this channel reads topics", what);
    return error_hint(error,
                      "the rows are in its events, from the earliest on; a new channel reads "
                      "the topics from their start");
}

char *connector_sole_namespace(const struct config *connection)
{
    const struct connector *connector = connector_of(connection);

    return connector->sole_namespace != NULL ? connector->sole_namespace(connection) : NULL;
}

/* Opened without blocking, since it may be a pipe. */
static int read_password(const struct config *connection, const char *path, char **password,
                         struct error *error)
{
    enum {
        LONGEST = 64 << 10
    };
    g_autofree char *text = g_malloc0(LONGEST + 1);
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    int result =
        fd >= 0 ? confinement_check_opened(connection, "password_file", path, fd, error) : 0;

    if (result == 0 && (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) ||
                        read(fd, text, LONGEST) < 0 || strcspn(text, "\r\n") == LONGEST)) {
        error_set(error, ENOENT, "cannot read password_file %s", path);
        result = error_hint(error, "name a file that the daemon may read, with the password on its "
                                   "first line");
    }
    if (fd >= 0)
        close(fd);
    if (result == 0)
        *password = g_strndup(text, strcspn(text, "\r\n"));
    return result;
}

int connector_password(const struct config *connection, char **password, struct error *error)
{
    const char *path = config_text(connection, "password_file");

    if (path == NULL) {
        *password = g_strdup(config_text(connection, "password"));
        return 0;
    }
    if (confinement_check(connection, "password_file", path, error) != 0)
        return -1;
    return read_password(connection, path, password, error);
}
