#include "connectors/mysql/source/mark.h"

#include "core/engine/target.h"
#include "core/model/cascade.h"

/* The number keeps the names distinct, as the server demands. */
void mark_put_names(GString *sql, const char *database, const char *trail)
{
    g_auto(GStrv) places = g_strsplit(trail, ",", -1);

    for (int i = 0; places[i] != NULL; i++) {
        g_autofree char *name = g_strdup_printf("$GRADELY_VIA_%d_%.44s$", i, places[i]);
        client_put_table(g_string_append(sql, ", "), database, name);
    }
}

bool marks_are_in(const char *table)
{
    return g_ascii_strcasecmp(table, COPY_STATE_TABLE) == 0;
}

void mark_take_row(struct log_writer *log, const struct change *insert)
{
    struct value database = row_value_named(insert->schema, insert->after, "table_schema");
    struct value trail = row_value_named(insert->schema, insert->after, "internal_id");

    if (database.kind == VALUE_TEXT && database.text.length == 0 && trail.kind == VALUE_TEXT)
        log_set_trail(log, trail.text);
}

static bool starts_with(struct slice text, const char *start)
{
    return text.length >= strlen(start) && memcmp(text.data, start, strlen(start)) == 0;
}

static void take_comment(struct log_writer *log, struct slice *sql)
{
    const char *trail = sql->data + strlen(MARK_START);
    const char *limit = sql->data + sql->length;
    const char *end = memchr(trail, ' ', (size_t)(limit - trail));

    if (end == NULL || !starts_with((struct slice){end, (size_t)(limit - end)}, MARK_END))
        return;
    log_set_trail(log, (struct slice){trail, (size_t)(end - trail)});
    end += strlen(MARK_END);
    *sql = (struct slice){end, (size_t)(limit - end)};
}

static gboolean take_name(const GMatchInfo *match, GString *rest G_GNUC_UNUSED, void *data)
{
    GString *trail = data;
    g_autofree char *place = g_match_info_fetch(match, 1);

    g_string_append_printf(trail, "%s%s", trail->len > 0 ? "," : "", place);
    return FALSE;
}

static void take_names(struct log_writer *log, struct query *query)
{
    g_autoptr(GRegex) name =
        g_regex_new(", ?(?:`(?:[^`]|``)*`\\.)?`\\$GRADELY_VIA_\\d+_([a-z0-9.]*)\\$`",
                    G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GString) trail = g_string_new(NULL);
    g_autofree char *rest = g_regex_replace_eval(
        name, query->text.sql.data, (gssize)query->text.sql.length, 0, 0, take_name, trail, NULL);

    if (rest == NULL || trail->len == 0)
        return;
    log_set_trail(log, slice_of(trail));
    query->text.sql = slice_of(g_string_assign(query->converted, rest));
}

void mark_take_query(struct log_writer *log, struct query *query)
{
    if (starts_with(query->text.sql, MARK_START))
        take_comment(log, &query->text.sql);
    else if (starts_with(query->text.sql, "DROP TABLE IF EXISTS "))
        take_names(log, query);
}
