#include "core/share/terms.h"

#include <string.h>
#include <xxhash.h>

#define SERVER_KEY "url"

static void put_term(GString *terms, const char *key, const char *value)
{
    g_string_append_printf(terms, " %s=%08x", key, (uint32_t)XXH3_64bits(value, strlen(value)));
}

/* Users, passwords and certificates may differ from host to host. */
static char *server_of(const struct config *connection)
{
    const char *rest = strstr(config_text(connection, "url"), "://") + strlen("://");
    char *server = g_strndup(rest, strcspn(rest, "?"));
    const char *user_end = strrchr(server, '@');

    if (user_end != NULL)
        memmove(server, user_end + 1, strlen(user_end));
    return server;
}

static char *value_of(const struct config *config, const struct config_key *key)
{
    if (key->type != CONFIG_LIST)
        return g_strdup(config_text(config, key->name));

    g_auto(GStrv) items = config_list(config, key->name);
    return g_strjoinv("\n", items);
}

char *terms_of(const struct config *config, const struct config_key *keys, const char *const *local,
               const struct config *connection)
{
    GString *terms = g_string_new("1");

    for (const struct config_key *key = keys; key->name != NULL; key++) {
        if (g_strv_contains(local, key->name) ||
            g_strcmp0(config_text(config, key->name), key->fallback) == 0)
            continue;
        g_autofree char *value = value_of(config, key);
        put_term(terms, key->name, value);
    }
    if (connection != NULL) {
        g_autofree char *server = server_of(connection);
        put_term(terms, SERVER_KEY, server);
    }
    return g_string_free(terms, FALSE);
}

/* The key of the first term that only `these` have, or NULL. */
static char *find_extra(const char *these, const char *others)
{
    g_auto(GStrv) terms = g_strsplit(these, " ", -1);
    g_auto(GStrv) known = g_strsplit(others, " ", -1);

    for (char **term = terms; *term != NULL; term++) {
        if (!g_strv_contains((const char *const *)known, *term))
            return g_strndup(*term, strcspn(*term, "="));
    }
    return NULL;
}

int terms_check(const char *own, const char *shared, const char *agreed, struct error *error)
{
    if (*shared == '\0' || strcmp(own, shared) == 0 || g_strcmp0(agreed, shared) == 0)
        return 0;

    g_autofree char *key = find_extra(own, shared) ?: find_extra(shared, own);
    if (key == NULL)
        return 0;
    error_set(error, EINVAL, "%s`%s` differs from what another mount has put in the store",
              strcmp(key, SERVER_KEY) == 0 ? "the connection's " : "", key);
    return error_hint(error, "write the same on every mount; a change is made first on a mount "
                             "that has run with what the store has. For something else, choose "
                             "another name");
}
