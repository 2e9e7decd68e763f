#include "core/publish/route.h"

#include "core/apply/tables.h"
#include "core/publish/keys.h"

static void free_outlet(void *data)
{
    struct outlet_topic *outlet = data;

    g_free(outlet->name);
    g_clear_pointer(&outlet->tenants, g_hash_table_unref);
    g_string_free(outlet->held_bytes, TRUE);
    g_free(outlet);
}

static void free_route(void *data)
{
    struct route *route = data;

    schema_unref(route->shown);
    g_free(route);
}

void routes_init(struct publication *publication)
{
    publication->outlets = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_outlet);
    publication->claims = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    publication->routes = g_hash_table_new_full(NULL, NULL, NULL, free_route);
    publication->texts = g_string_chunk_new(1 << 12);
}

void routes_clear(struct publication *publication)
{
    g_hash_table_unref(publication->routes);
    g_hash_table_unref(publication->claims);
    g_hash_table_unref(publication->outlets);
    g_string_chunk_free(publication->texts);
}

char *route_name_topic(const struct publication *publication, const struct copy_state *table)
{
    g_autofree char *text =
        publishing_fill_topic(publication->worker->job->config, table->namespace, table->name);

    return publication->ops->name_topic(text);
}

struct outlet_topic *route_outlet_named(struct publication *publication, const char *name)
{
    struct outlet_topic *outlet = g_hash_table_lookup(publication->outlets, name);

    if (outlet != NULL)
        return outlet;
    outlet = g_new(struct outlet_topic, 1);
    *outlet = (struct outlet_topic){g_strdup(name), .held_bytes = g_string_new(NULL)};
    g_hash_table_insert(publication->outlets, outlet->name, outlet);
    return outlet;
}

static int refuse_collision(const struct route *first, const struct copy_state *own,
                            struct error *error)
{
    const struct copy_state *other = &first->table->state;

    error_set(error, EEXIST, "%s.%s and %s.%s would collide in the topic %s",
              other->source_namespace, other->source_name, own->source_namespace, own->source_name,
              first->outlet->name);
    error_hint(error, "exclude one, or give it another name: rename = %s.%s -> NAME",
               own->source_namespace, own->source_name);
    return error_as_conflict(error);
}

struct route *route_of(struct publication *publication, struct applied_table *table,
                       struct error *error)
{
    struct route *route = g_hash_table_lookup(publication->routes, table);

    if (route != NULL)
        return route;

    g_autofree char *name = route_name_topic(publication, &table->state);
    g_autofree char *folded = publication->ops->fold_name(name);
    const struct route *first = g_hash_table_lookup(publication->claims, folded);
    if (first != NULL && (!publication->shares_topics || strcmp(first->outlet->name, name) != 0)) {
        refuse_collision(first, &table->state, error);
        return NULL;
    }
    route = g_new(struct route, 1);
    *route = (struct route){table, .outlet = route_outlet_named(publication, name)};
    g_hash_table_insert(publication->routes, table, route);
    if (first == NULL)
        g_hash_table_insert(publication->claims, g_steal_pointer(&folded), route);
    else
        route->outlet->is_shared = true;
    return route;
}

/* Compaction keeps one record a key, so it needs keys that stand for rows. */
static int check_compaction(const struct publication *publication, const struct route *route,
                            struct error *error)
{
    const struct schema *schema = route->shown;
    const char *cause = !publication->has_row_keys ? "the keys of `format = json` name no row"
                        : route->outlet->is_shared ? "several tables would share its keys"
                        : !schema->has_key && schema->columns->len > 0 ? "the table has no key"
                                                                       : NULL;

    if (!route->outlet->topic->is_compacted || cause == NULL)
        return 0;
    error_set(error, EINVAL, "the compacted topic %s would lose records of %s, since %s",
              route->outlet->name, schema->label, cause);
    error_hint(error, "set its cleanup.policy to delete, or choose another `topic`");
    return error_as_conflict(error);
}

static bool is_reshaped(const struct projection *projection)
{
    bool differs = !projection->is_verbatim || !projection->to->is_in_place ||
                   projection->to->computed->len != projection->from->computed->len;

    for (guint i = 0; !differs && i < projection->to->columns->len; i++)
        differs = schema_column(projection->to, i)->source_name != NULL;
    return differs;
}

/* The source's own schema has its cascades too. No rule fits a table that has been dropped. */
static void choose_schema(struct route *route, const struct schema *schema)
{
    const struct copy_state *names = &route->table->state;

    schema_unref(route->shown);
    if (schema->columns->len == 0) {
        route->shown = schema_seal(schema_new(schema->dialect, names->namespace, names->name));
        route->is_reshaped = route->shown->table_id != schema->table_id;
    } else {
        route->is_reshaped = is_reshaped(route->table->projection);
        route->shown = schema_ref(route->is_reshaped || schema->cascades->len == 0
                                      ? route->table->projection->to
                                      : schema);
    }
}

static int project(struct publication *publication, struct route *route,
                   const struct schema *schema, struct error *error)
{
    if (schema->columns->len > 0 &&
        table_project(publication->worker, route->table, schema, error) != 0)
        return -1;
    choose_schema(route, schema);
    route->fingerprint = schema->fingerprint;
    route->parents = (struct slice){0};
    if (publication->has_row_keys)
        return 0;

    const GString *encoded = route->shown->encoded;
    g_autofree char *text = g_base64_encode((const guchar *)encoded->str, encoded->len);
    route->schema_text = slice_of_text(g_string_chunk_insert_const(publication->texts, text));
    return 0;
}

int route_bind(struct publication *publication, struct route *route, const struct schema *schema,
               struct error *error)
{
    struct outlet_topic *outlet = route->outlet;

    if (route->shown != NULL && route->fingerprint == schema->fingerprint)
        return 0;
    if (outlet->topic == NULL)
        outlet->topic = publication->ops->find_topic(publication->publisher, outlet->name, error);
    if (outlet->topic == NULL || project(publication, route, schema, error) != 0)
        return -1;
    return check_compaction(publication, route, error);
}

int route_open(struct publication *publication, struct route *route, const struct schema *schema,
               struct error *error)
{
    if (route_bind(publication, route, schema, error) != 0)
        return -1;
    if (route_has_topic(route))
        return 0;
    if (publication->ops->create_topic(publication->publisher, route->outlet->topic, error) != 0)
        return -1;
    return check_compaction(publication, route, error);
}
