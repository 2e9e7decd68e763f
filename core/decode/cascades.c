/* No record holds the rows that one of MySQL's cascades changes, and only some tell of it. */
#include "core/decode/private.h"

static bool matters(const struct decoder *decoder, const struct known_table *table)
{
    return table->is_chosen && !(decoder->accepted & RISK_CASCADES);
}

int cascades_take_header(struct decoder *decoder, struct error *error)
{
    if (decoder->is_dropped || (decoder->accepted & RISK_CASCADES))
        return 0;

    const struct json_node *children =
        document_parse(decoder->key, decoder->record->cascade, error);
    if (children == NULL)
        return unreadable(error, "its header `cascade` is damaged");
    FOR_EACH_NODE (child, children) {
        if (node_is(node_get(child, "exact"), "true") && !decoder->is_passed_over)
            continue;

        struct known_table *table = known_table_find(decoder, node_get(child, "schema")->text,
                                                     node_get(child, "table")->text, error);
        if (table == NULL)
            return -1;
        known_table_add_gap(decoder, table, GAP_CASCADE);
    }
    return 0;
}

int cascades_check_parents(const struct decoder *decoder, const struct known_table *table,
                           struct error *error)
{
    const char *topic = decoder->record->unread_parent;

    if (topic == NULL || !matters(decoder, table))
        return 0;
    error_format(error, ESOURCEGAP,
                 "a foreign key cascades into %s, and only the topic %s tells when",
                 table->schema->label, topic);
    return error_hint(error, "add that to `topic`, or set `accept = cascades` to go without those "
                             "changes; then restart the channel");
}

int cascades_check_statements_are_read(struct decoder *decoder, const struct known_table *table,
                                       struct slice topic, struct error *error)
{
    GString *name = g_string_truncate(decoder->text, 0);

    bytes_put(name, topic.data, topic.length);
    if (decoder->record->unread_topics == NULL || !matters(decoder, table) ||
        !g_hash_table_contains(decoder->record->unread_topics, name->str))
        return 0;
    error_format(error, ESOURCEGAP,
                 "only the topic %s tells whether a foreign key cascades into %s", name->str,
                 table->schema->label);
    return error_hint(error, "add that to `topic`, or set `accept = cascades` if there is no such "
                             "key; then restart the channel");
}

int cascades_check_statement(const struct decoder *decoder, const struct known_table *table,
                             struct slice sql, struct error *error)
{
    if (decoder->record->stamp != NULL || !matters(decoder, table) ||
        !statement_is(sql, STATEMENT_CASCADES))
        return 0;
    error_format(
        error, ESOURCEGAP,
        "it gives %s a foreign key that cascades, and records from MySQL lack what that does",
        table->schema->label);
    return error_hint(error, "capture MySQL with cdcfs itself. Or exclude the table, or set "
                             "`accept = cascades` if the target's own keys do that work; then "
                             "restart the channel");
}
