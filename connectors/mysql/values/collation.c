/* A server's list of collations. */
#include "connectors/mysql/values/conversion.h"

#include <stdlib.h>

struct entry {
    struct collation collation; /* without its charset until it is first asked for */
    char *charset_name;
};

struct charsets {
    struct client *client;
    GPtrArray *entries;
    GHashTable *by_id;
    GHashTable *by_name; /* a default collation is here under its charset's name too */
    GHashTable *loaded;  /* struct charset, by name */
    bool has_list;
};

static void entry_free(void *data)
{
    struct entry *entry = data;

    g_free(entry->collation.name);
    g_free(entry->charset_name);
    g_free(entry);
}

struct charsets *charsets_new(struct client *client)
{
    struct charsets *charsets = g_new0(struct charsets, 1);

    charsets->client = client;
    charsets->entries = g_ptr_array_new_with_free_func(entry_free);
    charsets->by_id = g_hash_table_new(NULL, NULL);
    charsets->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    charsets->loaded = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, charset_free);
    return charsets;
}

void charsets_free(struct charsets *charsets)
{
    if (charsets == NULL)
        return;
    g_hash_table_unref(charsets->loaded);
    g_hash_table_unref(charsets->by_name);
    g_hash_table_unref(charsets->by_id);
    g_ptr_array_unref(charsets->entries);
    g_free(charsets);
}

static char *respell(const char *name)
{
    const size_t length = strlen("utf8");

    if (g_str_has_prefix(name, "utf8") && (name[length] == '\0' || name[length] == '_'))
        return g_strconcat("utf8mb3", name + length, NULL);
    return g_strdup(name);
}

void charsets_add(struct charsets *charsets, unsigned id, const char *name, const char *charset,
                  unsigned bytes_per_character, bool is_default)
{
    struct entry *entry = g_new0(struct entry, 1);

    entry->collation.name = respell(name);
    entry->collation.bytes_per_character = MAX(bytes_per_character, 1);
    entry->collation.is_binary = strcmp(charset, "binary") == 0;
    entry->charset_name = respell(charset);
    g_ptr_array_add(charsets->entries, entry);
    g_hash_table_insert(charsets->by_id, GUINT_TO_POINTER(id), entry);
    g_hash_table_insert(charsets->by_name, entry->collation.name, entry);
    if (is_default)
        g_hash_table_insert(charsets->by_name, entry->charset_name, entry);
}

/* From MariaDB 10.10 on, one row of COLLATIONS may stand for a collation of several charsets. */
static int load_list(struct charsets *charsets, struct error *error)
{
    bool has_shared = charsets->client->is_mariadb && charsets->client->version >= 101000;
    g_autoptr(MYSQL_RES) rows =
        client_query(charsets->client, error,
                     "SELECT c.ID, c.%s, c.CHARACTER_SET_NAME, s.MAXLEN, c.IS_DEFAULT = 'Yes' "
                     "FROM information_schema.%s c JOIN information_schema.CHARACTER_SETS s "
                     "ON s.CHARACTER_SET_NAME = c.CHARACTER_SET_NAME LIMIT 1000000",
                     has_shared ? "FULL_COLLATION_NAME" : "COLLATION_NAME",
                     has_shared ? "COLLATION_CHARACTER_SET_APPLICABILITY" : "COLLATIONS");

    if (rows == NULL)
        return error_wrap(error, "cannot list the server's collations");
    for (MYSQL_ROW row; (row = mysql_fetch_row(rows)) != NULL;) {
        if (row[0] != NULL && row[1] != NULL && row[2] != NULL && row[3] != NULL)
            charsets_add(charsets, (unsigned)strtoul(row[0], NULL, 10), row[1], row[2],
                         (unsigned)strtoul(row[3], NULL, 10), g_strcmp0(row[4], "1") == 0);
    }
    charsets->has_list = true;
    return 0;
}

/* `entry` is NULL if the server has no such collation. */
static int find(struct charsets *charsets, GHashTable *index, const void *key, struct entry **entry,
                struct error *error)
{
    if (!charsets->has_list && !g_hash_table_contains(index, key) && load_list(charsets, error) < 0)
        return -1;
    *entry = g_hash_table_lookup(index, key);
    return 0;
}

static const struct collation *with_charset(struct charsets *charsets, struct entry *entry,
                                            struct error *error)
{
    struct charset *charset = g_hash_table_lookup(charsets->loaded, entry->charset_name);

    if (charset == NULL) {
        charset = charset_load(charsets->client, entry->charset_name,
                               entry->collation.bytes_per_character, error);
        if (charset == NULL)
            return NULL;
        g_hash_table_insert(charsets->loaded, entry->charset_name, charset);
    }
    entry->collation.charset = charset;
    return &entry->collation;
}

const struct collation *collation_by_id(struct charsets *charsets, unsigned id, struct error *error)
{
    struct entry *entry = NULL;

    if (find(charsets, charsets->by_id, GUINT_TO_POINTER(id), &entry, error) < 0)
        return NULL;
    if (entry != NULL)
        return with_charset(charsets, entry, error);
    error_format(error, ENOTSUP, "the server lists no collation with the id %u", id);
    error_format_hint(error, "capture from the server that wrote this binary log");
    return NULL;
}

const struct collation *collation_by_name(struct charsets *charsets, const char *name,
                                          struct error *error)
{
    g_autofree char *spelling = respell(name);
    struct entry *entry = NULL;

    if (find(charsets, charsets->by_name, spelling, &entry, error) < 0)
        return NULL;
    if (entry != NULL)
        return with_charset(charsets, entry, error);
    error_format(error, ENOTSUP, "the server lists no collation or charset named %s", name);
    return NULL;
}
