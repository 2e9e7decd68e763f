/* Loading rows into the target by COPY. */
#include "connectors/postgres/target.h"
#include "core/model/bulk.h"

enum {
    LOAD_CHUNK = 64 << 10
};

int load_start(struct target *target, const struct schema *schema, bool is_binary,
               struct error *error)
{
    g_autofree char *table = link_table_name(target->link, schema->namespace, schema->name);
    g_autofree char *columns = columns_list(target->link, schema);

    target->loading = g_hash_table_lookup(target->tables, schema);
    if (write_enter(target, target->loading, error) != 0)
        return -1;
    if (*columns == '\0')
        return link_run(target->link, error, "COPY %s FROM STDIN", table);
    return link_run(target->link, error, "COPY %s (%s) FROM STDIN%s", table, columns,
                    is_binary ? " (FORMAT binary)" : "");
}

/* libpq refuses more data once the server has reported an error, which is then collected. */
static int fail_to_load(struct link *link, struct error *error)
{
    g_autoptr(PGresult) result = link_collect(link, error);

    return result != NULL ? link_fail(link, NULL, error) : -1;
}

static int send_lines(struct target *target, struct slice rows, struct error *error)
{
    for (struct reader rest = reader_of(rows); reader_has_more(&rest);) {
        struct slice piece = reader_take(&rest, MIN((size_t)(rest.end - rest.at), 4 * LOAD_CHUNK));
        if (PQputCopyData(target->link->connection, piece.data, (int)piece.length) != 1)
            return fail_to_load(target->link, error);
        if (link_flush(target->link, error) != 0)
            return -1;
    }
    return 0;
}

/* No spelling concerns a value with an escape in it, so the fields can stay as they are. */
static void respell_lines(const struct postgres_table *table, struct slice lines, GString *out)
{
    const char *start = lines.data;
    guint column = 0;

    for (const char *at = start; at < lines.data + lines.length; at++) {
        if (*at != '\t' && *at != '\n')
            continue;
        struct value field = {VALUE_TEXT, {start, (size_t)(at - start)}};
        if (*start != '\\')
            field = spelled(table, column, field);
        bytes_put(out, field.text.data, field.text.length);
        bytes_put_byte(out, *at);
        column = *at == '\t' ? column + 1 : 0;
        start = at + 1;
    }
}

int load_rows(struct target *target, struct slice rows, struct error *error)
{
    if (target->loading == NULL || !target->loading->is_respelled)
        return send_lines(target, rows, error);

    g_autoptr(GString) lines = g_string_sized_new(rows.length);
    respell_lines(target->loading, rows, lines);
    return send_lines(target, slice_of(lines), error);
}

static PGresult *end_load(struct target *target, struct error *error)
{
    g_autoptr(PGresult) result = NULL;

    if (PQputCopyEnd(target->link->connection, NULL) == 1)
        result = link_collect(target->link, error);
    else
        fail_to_load(target->link, error);
    return write_leave(target, target->loading, result != NULL ? 0 : -1, error) == 0
               ? g_steal_pointer(&result)
               : NULL;
}

int load_finish(struct target *target, struct error *error)
{
    g_autoptr(PGresult) result = end_load(target, error);

    return result != NULL ? 0 : -1;
}

PGresult *load_set(struct target *target, const struct schema *schema, const struct slice *rows,
                   size_t count, struct error *error)
{
    if (load_start(target, schema, false, error) != 0)
        return NULL;
    for (size_t i = 0; i < count;) {
        g_string_truncate(target->scratch, 0);
        while (i < count && target->scratch->len < LOAD_CHUNK)
            bulk_put_row(target->scratch, rows[i++]);

        int result = load_rows(target, slice_of(target->scratch), error);
        bytes_reset(&target->scratch, LOAD_CHUNK);
        if (result != 0)
            return NULL;
    }
    return end_load(target, error);
}
