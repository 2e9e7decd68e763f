#include "core/publish/cascades.h"

#include "core/apply/tables.h"
#include "core/base/json.h"
#include "core/model/cascade.h"
#include "core/publish/route.h"

static bool is_reached(const GPtrArray *reached, const struct cascade_end *end)
{
    for (guint i = 0; i < reached->len; i++) {
        const struct cascade_end *other = reached->pdata[i];
        if (cascade_end_is(end, other->namespace, other->name))
            return true;
    }
    return false;
}

/* A schema also has the cascades that only lead to its own table. */
GPtrArray *cascades_find_children(struct worker *worker, const struct event *event)
{
    const struct schema *schema = event->change.schema;
    g_autoptr(GPtrArray) reached = g_ptr_array_new();
    GPtrArray *children = g_ptr_array_new();

    for (guint known = G_MAXUINT; known != reached->len;) {
        known = reached->len;
        for (guint i = 0; i < schema->cascades->len; i++) {
            const struct cascade *cascade = schema_cascade(schema, i);
            if (!is_reached(reached, &cascade->child) &&
                (cascade_leads_from(cascade, schema) || is_reached(reached, &cascade->parent)))
                g_ptr_array_add(reached, (void *)&cascade->child);
        }
    }
    for (guint i = 0; i < reached->len; i++) {
        const struct cascade_end *end = reached->pdata[i];
        struct applied_table *table = tables_get_named(worker, end->namespace, end->name);
        if (table->is_selected && (table->is_aside || table_is_followed(worker, table)))
            g_ptr_array_add(children, table);
    }
    return children;
}

/* Whether the schemas in the stamps tell a reader the cascade, and it has the child's rows as they
 * were just then. Returns 1 or 0, or -1. */
static int can_be_redone(struct publication *publication, const struct route *parent,
                         struct applied_table *child, struct error *error)
{
    if (publication->has_row_keys || parent->is_reshaped)
        return 0;

    struct route *route = route_of(publication, child, error);
    if (route == NULL || (route->shown == NULL && child->latest != NULL &&
                          route_bind(publication, route, child->latest, error) != 0))
        return -1;
    return route->outlet == parent->outlet && route->shown != NULL && !route->is_reshaped;
}

int cascades_put_header(struct publication *publication, const struct route *route,
                        const struct event *event, GString *out, struct error *error)
{
    g_autoptr(GPtrArray) children = cascades_find_children(publication->worker, event);

    for (guint i = 0; i < children->len; i++) {
        struct applied_table *child = children->pdata[i];
        int is_exact = can_be_redone(publication, route, child, error);
        if (is_exact < 0)
            return -1;
        /* A copy that holds the cascade is right, unless the reader does it once more. */
        if (table_copy_holds(publication->worker, child, event)) {
            if (publication->has_row_keys || route->is_reshaped)
                continue;
            is_exact = 0;
        }
        g_string_append(out, out->len == 0 ? "[{\"schema\":" : ",{\"schema\":");
        json_put_text(out, child->state.namespace);
        json_put_text(g_string_append(out, ",\"table\":"), child->state.name);
        g_string_append(out, is_exact ? ",\"exact\":true}" : ",\"exact\":false}");
    }
    if (out->len > 0)
        bytes_put_byte(out, ']');
    return 0;
}

static void find_ancestors(struct worker *worker, const struct schema *schema, GPtrArray *found)
{
    for (guint i = 0; i < schema->cascades->len; i++) {
        const struct cascade *cascade = schema_cascade(schema, i);
        const struct cascade_end *end = &cascade->parent;
        if (!cascade_leads_to(cascade, schema))
            continue;

        struct applied_table *parent = tables_get_named(worker, end->namespace, end->name);
        g_autoptr(schema_ref_t) name = table_source_name(parent, "");
        if (g_ptr_array_find(found, parent, NULL) || !apply_job_captures(worker->job, name))
            continue;
        g_ptr_array_add(found, parent);
        if (parent->latest != NULL)
            find_ancestors(worker, parent->latest, found);
    }
}

struct slice cascades_name_parents(struct publication *publication, const struct route *route)
{
    g_autoptr(GPtrArray) ancestors = g_ptr_array_new();
    g_autoptr(GString) names = g_string_new(NULL);

    if (route->table->projection != NULL)
        find_ancestors(publication->worker, route->table->projection->from, ancestors);
    for (guint i = 0; i < ancestors->len; i++) {
        const struct applied_table *table = ancestors->pdata[i];
        g_autofree char *topic = route_name_topic(publication, &table->state);
        if (table->is_selected &&
            (table == route->table || strcmp(topic, route->outlet->name) != 0))
            g_string_append_printf(names, "%s%s", names->len > 0 ? "," : "", topic);
    }
    return slice_of_text(g_string_chunk_insert_const(publication->texts, names->str));
}
