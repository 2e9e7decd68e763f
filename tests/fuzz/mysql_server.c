#include "tests/fuzz/mysql_server.h"

#include "connectors/mysql/source/server.h"
#include "connectors/mysql/values/conversion.h"

INTERCEPT(client_query);
INTERCEPT(client_run);
INTERCEPT(definition_fetch);
INTERCEPT(server_binlog_end);
INTERCEPT(server_tables);

MYSQL_RES *fake_client_query(struct client *client, struct error *error,
                             const char *format G_GNUC_UNUSED, ...)
{
    fake_client_run(client, error, "SELECT");
    return NULL;
}

int fake_client_run(struct client *client G_GNUC_UNUSED, struct error *error,
                    const char *format G_GNUC_UNUSED, ...)
{
    return error_set(error, ECONNRESET, "there is no server");
}

int fake_definition_fetch(struct client *client G_GNUC_UNUSED, const char *database G_GNUC_UNUSED,
                          const char *name G_GNUC_UNUSED, struct definition **found,
                          struct error *error G_GNUC_UNUSED)
{
    *found = NULL;
    return 0;
}

int fake_server_binlog_end(struct client *client G_GNUC_UNUSED,
                           struct coordinates *end G_GNUC_UNUSED, struct error *error G_GNUC_UNUSED)
{
    return 0;
}

GArray *fake_server_tables(struct client *client G_GNUC_UNUSED, struct error *error G_GNUC_UNUSED)
{
    return table_names_new();
}

struct client *server_of(unsigned variant)
{
    static struct client server;

    server = (struct client){.server = "the server",
                             .account = "cdc",
                             .is_mariadb = variant & VARIANT_MARIADB,
                             .folds_names = variant & VARIANT_FOLDS_NAMES,
                             .version = variant & VARIANT_MARIADB ? 101111 : 80406};
    return &server;
}

struct charsets *server_charsets(void)
{
    enum {
        IDS = 4096
    };
    static const struct {
        unsigned id;
        const char *name;
        unsigned bytes;
    } known[] = {{255, "utf8mb4", 4}, {33, "utf8mb3", 3}, {63, "binary", 1},  {11, "ascii", 1},
                 {35, "ucs2", 2},     {54, "utf16", 4},   {56, "utf16le", 4}, {60, "utf32", 4}};
    static struct charsets *charsets;
    static struct client server;

    if (charsets != NULL)
        return charsets;
    charsets = charsets_new(&server);
    for (unsigned id = 1; id < IDS; id++)
        charsets_add(charsets, id, "utf8mb4_bin", "utf8mb4", 4, false);
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        charsets_add(charsets, known[i].id, known[i].name, known[i].name, known[i].bytes, true);
    return charsets;
}
