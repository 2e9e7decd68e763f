#include "core/publish/tenants.h"

#include "core/decode/document.h"

struct census {
    const struct publication *publication;
    const struct projection *projection;
    struct document *document;
    GHashTable *identities;
};

/* In any format. NULL if it names no table. */
static char *identity_in(const struct json_node *value)
{
    const struct json_node *payload = node_get(value, "payload");
    const struct json_node *source = node_get(payload->count > 0 ? payload : value, "source");
    const struct json_node *subject = source->count > 0 ? source : value;
    struct slice name = node_get(subject, "table")->text;
    struct slice schema = node_get(subject, "schema")->text;

    if (schema.length == 0)
        schema = node_get(subject, source->count > 0 ? "db" : "database")->text;
    if (name.length == 0 || schema.length == 0)
        return NULL;

    g_autofree char *first = g_strndup(schema.data, schema.length);
    g_autofree char *second = g_strndup(name.data, name.length);
    return schema_identity(first, second);
}

static int take(void *data, const struct message *message, struct error *error G_GNUC_UNUSED)
{
    struct census *census = data;
    struct error ignored;
    struct stamp stamp;

    if (message->value.data == NULL ||
        !projection_has_tag(census->projection, message->headers[0].value) ||
        (stamp_parse(message->headers[1].value, &stamp) &&
         stamp.stream == census->publication->stream))
        return 0;

    const struct json_node *value = document_parse(census->document, message->value, &ignored);
    char *identity = value != NULL ? identity_in(value) : NULL;
    if (identity != NULL)
        g_hash_table_add(census->identities, identity);
    return 0;
}

static GHashTable *take_census(struct publication *publication, const struct route *route,
                               struct error *error)
{
    struct census census = {publication, route->table->projection, document_new(),
                            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    struct topic_scan scan = {{TAG_HEADER, STAMP_HEADER}, .take = take, .data = &census};

    if (publication->ops->scan(publication->publisher, route->outlet->topic, &scan, error) != 0)
        g_clear_pointer(&census.identities, g_hash_table_unref);
    document_free(census.document);
    return census.identities;
}

int tenants_have_table(struct publication *publication, const struct route *route,
                       struct error *error)
{
    struct outlet_topic *outlet = route->outlet;

    if (outlet->tenants == NULL)
        outlet->tenants = take_census(publication, route, error);
    return outlet->tenants != NULL ? g_hash_table_contains(outlet->tenants, route->shown->identity)
                                   : -1;
}
