/* The server sends text in each column's own charset, so that it is converted here, like the
 * binlog's. A cast to binary would do the same, but gives NULL beyond max_allowed_packet. */
#include "connectors/mysql/values/scan.h"

#include "connectors/mysql/values/cell.h"
#include "connectors/mysql/values/conversion.h"
#include "connectors/mysql/values/temporal.h"
#include "core/base/digits.h"
#include "core/base/real.h"
#include "core/model/bulk.h"

struct selected {
    enum field_type type;
    enum value_type value_type;
    const struct charset *charset;
};

struct scan {
    struct client *client;
    MYSQL_RES *rows; /* NULL after the last */
    GString *row;
    struct scratch scratch;
    size_t count;
    struct selected columns[];
};

static int describe(struct selected *column, const struct field *field, struct charsets *charsets,
                    struct error *error)
{
    struct extent extent;

    field_measure(field, &extent);
    *column = (struct selected){field->type, extent.type, &charset_utf8};
    if (extent.type != TYPE_TEXT || field->type >= FIELD_UUID)
        return 0;
    if (field->collation == NULL)
        return error_set(error, ENODATA, "the charset of column %s is not known", field->name);

    const struct collation *collation = collation_by_name(charsets, field->collation, error);
    if (collation == NULL)
        return error_wrap(error, "column %s", field->name);
    column->charset = collation->charset;
    return 0;
}

/* A float is shown with six digits, or with its column's scale, unless it is made a plain double.
 * A YEAR(2) is shown without its century, and YEAR() takes its zero for 1900. */
static void put_expression(GString *sql, const struct field *field)
{
    g_autoptr(GString) name = g_string_new(NULL);

    client_put_name(name, field->name);
    if (field->type == FIELD_FLOAT || field->type == FIELD_DOUBLE)
        g_string_append_printf(sql, "%s * 1e0", name->str);
    else if (field->type == FIELD_BIT)
        g_string_append_printf(sql, "CAST(%s AS UNSIGNED)", name->str);
    else if (field->type == FIELD_YEAR)
        g_string_append_printf(sql, "IF(LENGTH(%s) = 2, IF(YEAR(%s) = 1900, 0, YEAR(%s)), %s + 0)",
                               name->str, name->str, name->str, name->str);
    else
        g_string_append(sql, name->str);
}

/* The limit overrides the server's sql_select_limit. */
static GString *make_query(const struct definition *table, const char *condition, bool locks)
{
    GString *sql = g_string_new("SELECT ");

    for (guint i = 0; i < table->fields->len; i++) {
        g_string_append(sql, i > 0 ? ", " : "");
        put_expression(sql, fields_at(table->fields, i));
    }
    g_string_append(sql, " FROM ");
    client_put_table(sql, table->database, table->name);
    if (condition != NULL)
        g_string_append(g_string_append(sql, " WHERE "), condition);
    g_string_append(sql, " LIMIT 18446744073709551615");
    return g_string_append(sql, locks ? " FOR UPDATE" : "");
}

static int restore_session(struct client *client, struct error *error)
{
    return client_run(client, error, "SET character_set_results = utf8mb4");
}

static int fail(struct client *client, struct error *error)
{
    struct error later = {0};

    client_fail(client, error);

    unsigned failure = client->failure;
    restore_session(client, &later);
    client->failure = failure;
    return -1;
}

static int send_query(struct scan *scan, const GString *sql, struct error *error)
{
    struct client *client = scan->client;

    if (client_run(client, error, "SET character_set_results = NULL") < 0 ||
        client_start_waiting(client, error) < 0)
        return -1;
    if (mysql_real_query(client->mysql, sql->str, sql->len) == 0)
        scan->rows = mysql_use_result(client->mysql);
    client_stop_waiting(client);
    if (scan->rows != NULL && mysql_num_fields(scan->rows) != scan->count)
        return error_set(error, EPROTO, "%s sent other columns than were asked for",
                         client->server);
    return scan->rows != NULL ? 0 : fail(client, error);
}

struct scan *scan_start(struct client *client, struct charsets *charsets,
                        const struct definition *table, struct error *error)
{
    return scan_start_where(client, charsets, table, NULL, false, error);
}

struct scan *scan_start_where(struct client *client, struct charsets *charsets,
                              const struct definition *table, const char *condition, bool locks,
                              struct error *error)
{
    g_autoptr(GString) sql = make_query(table, condition, locks);
    struct scan *scan = g_malloc0(sizeof *scan + table->fields->len * sizeof(struct selected));
    int result = 0;

    scan->client = client;
    scan->row = g_string_new(NULL);
    scan->count = table->fields->len;
    scratch_init(&scan->scratch);
    for (size_t i = 0; result == 0 && i < scan->count; i++)
        result = describe(&scan->columns[i], fields_at(table->fields, i), charsets, error);
    if (result < 0 || send_query(scan, sql, error) < 0)
        g_clear_pointer(&scan, scan_free);
    return scan;
}

void scan_free(struct scan *scan)
{
    if (scan == NULL)
        return;
    /* Freeing a result reads the rest of its rows, unless it has no connection. */
    if (scan->rows != NULL) {
        scan->rows->handle->unbuffered_fetch_owner = NULL;
        scan->rows->handle = NULL;
        mysql_free_result(scan->rows);
    }
    scratch_clear(&scan->scratch);
    g_string_free(scan->row, TRUE);
    g_free(scan);
}

/* Without the zeros of ZEROFILL, and without a sign on zero. */
static struct slice tidy_number(struct slice text)
{
    size_t skipped = text.data[0] == '-' && strspn(text.data, "-0.") == text.length;

    while (text.data[skipped] == '0' && g_ascii_isdigit(text.data[skipped + 1]))
        skipped++;
    return (struct slice){text.data + skipped, text.length - skipped};
}

static char *write_real(char *at, enum field_type type, const char *text)
{
    double number = g_ascii_strtod(text, NULL);

    return type == FIELD_FLOAT ? real_write_float(at, (float)number)
                               : real_write_double(at, number);
}

/* The library has put a NUL after the text. */
static void put_value(struct scan *scan, const struct selected *column, struct slice text)
{
    char room[SHORT_TEXT_MAX];
    char *end = NULL;

    switch (column->value_type) {
    case TYPE_BINARY:
        row_put_binary(scan->row, text, 0);
        return;
    case TYPE_INTEGER:
    case TYPE_DECIMAL:
        text = tidy_number(text);
        break;
    case TYPE_FLOAT:
        end = write_real(room, column->type, text.data);
        break;
    case TYPE_TIME:
    case TYPE_DATETIME:
    case TYPE_INSTANT:
        end = mempcpy(room, text.data, MIN(text.length, sizeof room / 2));
        end = moment_tidy(room, end, column->type);
        break;
    default:
        text = charset_to_utf8(column->charset, text, scan->scratch.converted);
    }
    if (end != NULL)
        text = (struct slice){room, (size_t)(end - room)};
    row_put(scan->row, (struct value){VALUE_TEXT, text});
}

static void put_row(struct scan *scan, MYSQL_ROW values, GString *out)
{
    const size_t usual_row_size = 64 << 10;
    const unsigned long *lengths = mysql_fetch_lengths(scan->rows);

    for (size_t i = 0; i < scan->count; i++) {
        if (values[i] == NULL)
            row_put(scan->row, (struct value){.kind = VALUE_NULL});
        else
            put_value(scan, &scan->columns[i], (struct slice){values[i], lengths[i]});
    }
    bulk_put_row(out, slice_of(scan->row));
    bytes_reset(&scan->row, usual_row_size);
    scratch_trim(&scan->scratch);
}

static int finish(struct scan *scan, struct error *error)
{
    g_clear_pointer(&scan->rows, mysql_free_result);
    return mysql_errno(scan->client->mysql) != 0 ? fail(scan->client, error)
                                                 : restore_session(scan->client, error);
}

int scan_read(struct scan *scan, GString *out, size_t size, struct error *error)
{
    MYSQL_ROW values = NULL;
    int count = 0;

    if (scan->rows == NULL)
        return 0;
    if (client_start_waiting(scan->client, error) < 0)
        return -1;
    while ((count == 0 || out->len < size) && (values = mysql_fetch_row(scan->rows)) != NULL) {
        put_row(scan, values, out);
        count++;
    }
    client_stop_waiting(scan->client);
    return values == NULL && finish(scan, error) < 0 ? -1 : count;
}
