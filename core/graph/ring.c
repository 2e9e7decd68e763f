#include "core/graph/ring.h"

#include "core/channel/channel.h"
#include "core/tree/kinds.h"
#include "core/tree/supervisor.h"

/* One applier's way from a connection to another. */
struct route {
    const struct object *applier;
    struct object *channel;
    const char *from;
    const char *to;
    struct selection *captured;
    struct selection *applied;
    bool is_reached[2]; /* from the first route, downstream and upstream */
};

static void clear_route(void *data)
{
    struct route *route = data;

    selection_free(route->captured);
    selection_free(route->applied);
}

static void add_route(GArray *routes, struct object *applier, const struct config *config)
{
    struct object *channel =
        object_child(object_root(applier), &channel_kind, config_text(config, "channel"));

    if (channel == NULL || channel->is_broken || channel->active == NULL ||
        strcmp(config_text(channel->active, "source"), config_text(config, "target")) == 0)
        return;

    struct route route = {applier,
                          channel,
                          config_text(channel->active, "source"),
                          config_text(config, "target"),
                          selection_new(channel->active),
                          .applied = selection_new(config)};
    g_array_append_val(routes, route);
}

static bool carries(const struct route *route, const struct schema *table)
{
    return selection_has(route->captured, table->namespace, table->name) &&
           selection_has(route->applied, table->namespace, table->name);
}

static struct route *route_at(const GArray *routes, guint index)
{
    return &g_array_index(routes, struct route, index);
}

static void spread(const GArray *routes, const struct schema *table, const struct route *from,
                   bool is_upstream)
{
    for (guint i = 0; i < routes->len; i++) {
        struct route *next = route_at(routes, i);
        if (next->is_reached[is_upstream] ||
            (is_upstream ? strcmp(next->to, from->from) : strcmp(next->from, from->to)) != 0 ||
            !carries(next, table))
            continue;
        next->is_reached[is_upstream] = true;
        spread(routes, table, next, is_upstream);
    }
}

/* Whether the first route is in a ring. If so, the ring's routes are those reached both ways. */
static bool find_ring(const GArray *routes, const struct schema *table)
{
    for (guint i = 0; i < routes->len; i++)
        memset(route_at(routes, i)->is_reached, 0, sizeof route_at(routes, i)->is_reached);
    spread(routes, table, route_at(routes, 0), false);
    spread(routes, table, route_at(routes, 0), true);
    return route_at(routes, 0)->is_reached[0];
}

static int check_marks(const struct route *route, const struct schema *table, struct error *error)
{
    g_autoptr(config_ref_t) source = channel_source(route->channel, error);
    struct log_state log;

    if (source == NULL)
        return -1;
    log_get_state(channel_of(route->channel)->log, &log);

    const char *remedy = connector_of(source)->misses_marks(&log.checkpoint);
    if (remedy == NULL)
        return 0;
    error_set(error, ELOOP,
              "the changes of %s would come back through %s, whose source %s does not show which "
              "changes an applier has made",
              table->label, route->applier->path, route->from);
    return error_hint(error, "%s; or replicate each table one way only", remedy);
}

int ring_examine(struct object *applier, const struct config *config, struct error *error)
{
    g_autoptr(GPtrArray) others = object_descendants(object_root(applier), &applier_kind);
    g_autoptr(GArray) routes = g_array_new(FALSE, FALSE, sizeof(struct route));
    bool is_in_ring = false;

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

    const GPtrArray *tables = channel_of(route_at(routes, 0)->channel)->tables;
    for (guint i = 0; i < tables->len; i++) {
        if (!find_ring(routes, tables->pdata[i]))
            continue;
        is_in_ring = true;
        for (guint each = 0; each < routes->len; each++) {
            const struct route *route = route_at(routes, each);
            if (route->is_reached[0] && route->is_reached[1] &&
                check_marks(route, tables->pdata[i], error) != 0)
                return -1;
        }
    }
    return is_in_ring;
}
