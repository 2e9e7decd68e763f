#include "connectors/mysql/binlog/query.h"

#include "connectors/mysql/binlog/unpack.h"

struct query_parts {
    struct slice session; /* the variables that it ran with */
    struct slice database;
    struct slice sql;
};

static bool take_apart(enum binlog_type type, struct slice body, struct query_parts *parts)
{
    struct reader in = reader_of(body);

    reader_take(&in, 4 + 4); /* the thread, and the time taken */

    unsigned database_length = reader_byte(&in);
    reader_take(&in, 2); /* the error */

    uint64_t session_length = reader_little_endian(&in, 2);
    reader_take(&in, type == BINLOG_EXECUTE_LOAD ? 13 : 0);
    parts->session = reader_take(&in, session_length);
    parts->database = reader_take(&in, database_length);
    reader_byte(&in);
    parts->sql = reader_rest(&in);
    return !in.overrun;
}

bool query_is_begin(enum binlog_type type, struct slice body)
{
    struct query_parts parts;

    return type == BINLOG_QUERY && take_apart(type, body, &parts) &&
           slice_equal(parts.sql, slice_of_text("BEGIN"));
}

enum variable {
    OPTIONS = 0,
    SQL_MODE = 1,
    CHARSETS = 4,
    TIME_ZONE = 5,
    CATALOG = 6,
    INVOKER = 11,
    UPDATED_DATABASES = 12,
    TIMESTAMP_DEFAULTS = 16,
};

/* Returns false at a variable whose size is unknown, which hides those after it. */
static bool take_value(struct reader *in, unsigned variable, struct reader *value)
{
    enum {
        TOO_MANY_DATABASES = 254
    };
    static const unsigned char sizes[] = {
        [OPTIONS] = 4, [SQL_MODE] = 8, [3] = 4,  [CHARSETS] = 6, [7] = 2,
        [8] = 2,       [9] = 8,        [10] = 4, [13] = 3,       [TIMESTAMP_DEFAULTS] = 1};
    unsigned size = variable < sizeof sizes ? sizes[variable] : 0;

    *value = reader_of(reader_take(in, size));
    if (variable == TIME_ZONE || variable == CATALOG || variable == INVOKER) {
        for (int texts = variable == INVOKER ? 2 : 1; texts > 0; texts--)
            *value = reader_of(reader_take(in, reader_byte(in)));
    } else if (variable == UPDATED_DATABASES) {
        for (unsigned names = reader_byte(in); names > 0 && names != TOO_MANY_DATABASES;)
            names -= reader_byte(in) == '\0';
    } else {
        return size > 0;
    }
    return true;
}

/* The zone is logged only if the statement has used it. MariaDB copies a timestamp without it. */
static bool shifts_instants(const struct client *server, struct slice zone)
{
    if (server->is_mariadb || zone.length == 0 || *zone.data == '+' || *zone.data == '-')
        return false;
    return slice_equal(zone, slice_of_text("SYSTEM")) ? !server->runs_in_utc
                                                      : !slice_equal(zone, slice_of_text("UTC"));
}

static void take_mode(uint64_t mode, struct statement_text *text)
{
    const uint64_t real_as_float = 1, ansi_quotes = 1 << 2, no_backslash_escapes = 1 << 20;
    const uint64_t strict = 3 << 21, oracle_or_maxdb = 1 << 9 | 1 << 12;
    const uint64_t no_zero_in_date = 1 << 23, allow_invalid_dates = 1 << 25;
    const uint64_t no_engine_substitution = 1 << 30;
    bool is_mariadb = text->server->is_mariadb;

    text->has_real_as_float = mode & real_as_float;
    text->is_strict = mode & strict;
    text->has_other_types = is_mariadb && (mode & oracle_or_maxdb);
    text->substitutes_engines = !(mode & no_engine_substitution);
    text->has_ansi_quotes = mode & ansi_quotes;
    text->has_backslash_escapes = !(mode & no_backslash_escapes);
    text->zeroes_dates = !text->is_strict && ((mode & no_zero_in_date) ||
                                              (!is_mariadb && !(mode & allow_invalid_dates)));
}

/* Returns the id of the collation that the statement is written in, or 0. */
static unsigned read_session(struct slice session, struct statement_text *text)
{
    const uint64_t mariadb_timestamp_defaults = 1 << 24;
    struct reader in = reader_of(session);
    unsigned collation = 0;
    struct reader value;
    uint64_t mode = 0;

    text->has_explicit_timestamp_defaults = true;
    while (reader_has_more(&in)) {
        unsigned variable = reader_byte(&in);
        if (!take_value(&in, variable, &value))
            break;
        if (variable == SQL_MODE)
            mode = reader_little_endian(&value, 8);
        else if (variable == CHARSETS)
            collation = (unsigned)reader_little_endian(&value, 2);
        else if (variable == TIME_ZONE)
            text->shifts_instants = shifts_instants(text->server, reader_rest(&value));
        else if (variable == TIMESTAMP_DEFAULTS)
            text->has_explicit_timestamp_defaults = reader_byte(&value);
        else if (variable == OPTIONS && text->server->is_mariadb)
            text->has_explicit_timestamp_defaults =
                reader_little_endian(&value, 4) & mariadb_timestamp_defaults;
    }
    take_mode(mode, text);
    return collation;
}

/* Before the rows of a CREATE TABLE ... SELECT comes the table as SHOW CREATE TABLE has it,
 * whatever the session's charset. */
static bool is_by_server(struct slice sql, bool is_alone)
{
    g_autofree char *start = is_alone ? NULL : g_strndup(sql.data, MIN(sql.length, 32));

    return start != NULL && (g_str_has_prefix(start, "CREATE TABLE ") ||
                             g_str_has_prefix(start, "CREATE OR REPLACE TABLE "));
}

int query_read(enum binlog_type type, struct slice body, bool is_alone, const struct client *server,
               struct charsets *charsets, struct query *query, struct error *error)
{
    struct query_parts parts;

    *query = (struct query){
        .text.server = server, .unpacked = g_string_new(NULL), .converted = g_string_new(NULL)};
    if (!take_apart(type, body, &parts))
        return binlog_fail_as_malformed("a statement cut short", error);
    if (type == BINLOG_COMPRESSED_QUERY) {
        if (unpack_bytes(parts.sql, query->unpacked, error) != 0)
            return -1;
        parts.sql = slice_of(query->unpacked);
    }

    unsigned id = read_session(parts.session, &query->text);
    if (is_by_server(parts.sql, is_alone)) {
        id = 0;
        query->text.has_backslash_escapes = true;
    }

    const struct collation *collation = id != 0 ? collation_by_id(charsets, id, error) : NULL;
    if (id == 0 || (collation != NULL && collation->is_binary))
        collation = collation_by_name(charsets, "utf8mb4", error);
    if (collation == NULL)
        return -1;
    query->text.database = query->database =
        g_utf8_make_valid(parts.database.data, (gssize)parts.database.length);
    query->text.sql = charset_to_utf8(collation->charset, parts.sql, query->converted);
    statement_read(&query->text, &query->statement);
    query->is_read = true;
    return 0;
}

void query_clear(struct query *query)
{
    if (query->is_read)
        statement_clear(&query->statement);
    g_free(query->database);
    g_string_free(query->unpacked, TRUE);
    g_string_free(query->converted, TRUE);
}
