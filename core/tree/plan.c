#include "core/tree/plan.h"

#include "core/tree/draft.h"
#include "core/tree/kinds.h"
#include "core/tree/supervisor.h"

#define STORE_KEY "store"

struct config *plan_connection(struct object *object, const char *name, bool from_drafts,
                               connection_check *check, struct error *error)
{
    struct object *connection = object_find(object, &connection_kind, name, error);

    if (connection == NULL)
        return NULL;

    g_autoptr(config_ref_t) config = from_drafts || connection->active == NULL
                                         ? draft_parse(connection, error)
                                         : config_ref(connection->active);
    if (config != NULL && (check == NULL || check(config, error) == 0))
        return g_steal_pointer(&config);
    error_wrap(error, "%s", connection->path);
    return NULL;
}

int plan_make(struct plan *plan, struct object *object, bool from_drafts, struct error *error)
{
    const struct runner *runner = object->kind->runner;

    *plan = (struct plan){.is_attended = from_drafts};
    plan->config = from_drafts ? draft_parse(object, error) : config_ref(object->active);
    if (plan->config == NULL)
        return from_drafts ? -1 : error_set(error, EINVAL, "%s has never started", object->path);
    if (runner->connection_key == NULL)
        return 0;

    const char *store = runner->check_store != NULL ? config_text(plan->config, STORE_KEY) : NULL;
    plan->connection = plan_connection(object, config_text(plan->config, runner->connection_key),
                                       from_drafts, runner->check_connection, error);
    if (plan->connection != NULL && store != NULL)
        plan->store = plan_connection(object, store, from_drafts, runner->check_store, error);
    if (plan->connection != NULL && (store == NULL || plan->store != NULL))
        return 0;
    plan_clear(plan);
    return -1;
}

void plan_clear(struct plan *plan)
{
    g_clear_pointer(&plan->config, config_unref);
    g_clear_pointer(&plan->connection, config_unref);
    g_clear_pointer(&plan->store, config_unref);
    g_clear_pointer(&plan->argument, g_free);
}

static bool configs_equal(const struct config *a, const struct config *b)
{
    return a == NULL || b == NULL ? a == b : strcmp(config_source(a), config_source(b)) == 0;
}

bool plans_equal(const struct plan *a, const struct plan *b)
{
    return configs_equal(a->config, b->config) && configs_equal(a->connection, b->connection) &&
           configs_equal(a->store, b->store);
}

static int activate_connection(const struct plan *plan, struct object *object, const char *key,
                               struct config *config, struct error *error)
{
    if (config == NULL)
        return 0;

    struct object *connection =
        object_find(object, &connection_kind, config_text(plan->config, key), error);
    return connection != NULL ? draft_activate(connection, config, error) : -1;
}

int plan_activate_connections(const struct plan *plan, struct object *object, struct error *error)
{
    const char *key = object->kind->runner->connection_key;

    if (activate_connection(plan, object, key, plan->connection, error) != 0)
        return -1;
    return activate_connection(plan, object, STORE_KEY, plan->store, error);
}
