#include "connectors/mysql/target/read.h"

#include "connectors/mysql/target/target.h"
#include "connectors/mysql/values/scan.h"

enum {
    CHUNK_SIZE = 64 << 10
};

int server_start_reading(struct target *target, struct error *error)
{
    return client_run(target->client, error,
                      "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;"
                      "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY");
}

/* A float that holds a double's value is read with all of a double's digits. */
static struct scan *start_scan(struct target *target, const struct bound_table *table,
                               const char *condition, bool locks, struct error *error)
{
    g_autoptr(GArray) borrowed = g_array_new(FALSE, FALSE, sizeof(struct field));
    struct definition part = *table->definition;

    for (size_t i = 0; i < table->column_count; i++) {
        struct field field = *table->columns[i].field;
        if (field.type == FIELD_FLOAT && table->columns[i].source->extent.bits != 32)
            field.type = FIELD_DOUBLE;
        g_array_append_val(borrowed, field);
    }
    part.fields = borrowed;
    if (target->charsets == NULL)
        target->charsets = charsets_new(target->client);
    return scan_start_where(target->client, target->charsets, &part, condition, locks, error);
}

int server_read_rows(struct target *target, struct target_table *table, const char *condition,
                     bool locks, int (*take)(void *data, struct slice row, struct error *error),
                     void *data, struct error *error)
{
    struct scan *scan = start_scan(target, bound_table(table), condition, locks, error);
    g_autoptr(GString) lines = g_string_new(NULL);
    int count = scan != NULL ? 1 : -1;

    while (count > 0) {
        count = scan_read(scan, g_string_truncate(lines, 0), CHUNK_SIZE, error);
        if (count > 0 && target_pass_lines(table->schema, slice_of(lines), take, data, error) != 0)
            count = -1;
    }
    scan_free(scan);
    return count == 0 ? 0 : refusal_explain(target, bound_table(table), error);
}

bool server_holds_json(const struct target_table *table, size_t column)
{
    return ((const struct bound_table *)table)->columns[column].type == TYPE_JSON;
}
