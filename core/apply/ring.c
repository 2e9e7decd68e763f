#include "core/apply/ring.h"

#include "core/channel/channel.h"
#include "core/tree/kinds.h"
#include "core/tree/supervisor.h"

/* One applier's way from a connection to another. */
struct route {
    const struct object *applier;
    const struct object *channel;
    const char *from;
    const char *to;
    struct selection *captured;
    struct selection *applied;
};

static void clear_route(void *data)
{
    struct route *route = data;

    selection_free(route->captured);
    selection_free(route->applied);
}

static void add_route(GArray *routes, struct object *applier, const struct config *config)
{
    const struct object *channel =
        object_child(object_root(applier), &channel_kind, config_text(config, "channel"));

    if (channel == NULL || channel->is_broken || channel->active == NULL)
        return;

    struct route route = {applier,
                          channel,
                          config_text(channel->active, "source"),
                          config_text(config, "target"),
                          selection_new(channel->active),
                          selection_new(config)};
    g_array_append_val(routes, route);
}

static bool carries(const struct route *route, const struct schema *table)
{
    return selection_has(route->captured, table->namespace, table->name) &&
           selection_has(route->applied, table->namespace, table->name);
}

/* The last route on a way from `from` to `goal`, or NULL. The first route is not taken. */
static const struct route *find_way(const GArray *routes, const struct schema *table,
                                    const char *from, const char *goal, guint most_steps)
{
    for (guint i = 1; most_steps > 0 && i < routes->len; i++) {
        const struct route *route = &g_array_index(routes, struct route, i);
        if (strcmp(route->from, from) != 0 || !carries(route, table))
            continue;
        if (strcmp(route->to, goal) != 0)
            route = find_way(routes, table, route->to, goal, most_steps - 1);
        if (route != NULL)
            return route;
    }
    return NULL;
}

int ring_refuse(struct object *applier, const struct config *config, struct error *error)
{
    g_autoptr(GPtrArray) others = object_descendants(object_root(applier), &applier_kind);
    g_autoptr(GArray) routes = g_array_new(FALSE, FALSE, sizeof(struct route));

    g_array_set_clear_func(routes, clear_route);
    add_route(routes, applier, config);
    for (guint i = 0; routes->len > 0 && i < others->len; i++) {
        struct object *other = others->pdata[i];
        const struct config *in_use = supervisor_config(other);
        if (other != applier && in_use != NULL)
            add_route(routes, other, in_use);
    }
    if (routes->len < 2)
        return 0;

    const struct route *own = &g_array_index(routes, struct route, 0);
    const GPtrArray *tables = channel_of(own->channel)->tables;
    for (guint i = 0; i < tables->len; i++) {
        const struct schema *table = tables->pdata[i];
        const struct route *back =
            carries(own, table) ? find_way(routes, table, own->to, own->from, routes->len) : NULL;
        if (back == NULL)
            continue;
        error_set(error, ELOOP, "the changes of %s would come back to %s through %s", table->label,
                  own->from, back->applier->path);
        return error_hint(error,
                          "replicate each table one way only: exclude it, or stop that applier");
    }
    return 0;
}
