#include "core/engine/connector.h"

#include <string.h>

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

char *connector_sole_namespace(const struct config *connection)
{
    const struct connector *connector = connector_of(connection);

    return connector->sole_namespace != NULL ? connector->sole_namespace(connection) : NULL;
}

int connector_password(const struct config *connection, char **password, struct error *error)
{
    const char *path = config_text(connection, "password_file");
    g_autoptr(GError) failure = NULL;

    if (path == NULL) {
        *password = g_strdup(config_text(connection, "password"));
        return 0;
    }
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
        !g_file_get_contents(path, password, NULL, &failure)) {
        error_set(error, ENOENT, "cannot read password_file %s", path);
        return error_hint(error, "name a file that the daemon may read, with the password on its "
                                 "first line");
    }
    (*password)[strcspn(*password, "\r\n")] = '\0';
    return 0;
}
