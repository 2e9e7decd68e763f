#include "core/service/instance.h"

#include "core/base/lock.h"
#include "core/base/store.h"
#include "core/service/heading.h"
#include "core/tree/draft.h"
#include "core/tree/kinds.h"

#define PARAMS_FILE "params"

static int resolve_link(struct object *service, struct job_link *link, bool from_draft,
                        struct error *error)
{
    link->config = plan_connection(service, link->name, from_draft, NULL, error);
    if (link->config == NULL)
        return -1;
    link->connector = connector_of(link->config);
    if (link->connector->query != NULL)
        return 0;
    error_set(error, EINVAL, "the connection %s answers no queries", link->name);
    return error_hint(error, "name a connection to PostgreSQL, MySQL or SQLite");
}

static int resolve_links(struct object *service, struct job *job, const GPtrArray *stages,
                         bool from_drafts, struct error *error)
{
    for (guint i = 0; i < stages->len; i++) {
        const struct stage *stage = stages->pdata[i];
        struct job_link *link = stage->link >= 0 ? job_link(job, (size_t)stage->link) : NULL;
        if (link != NULL && link->config == NULL &&
            resolve_link(service, link, from_drafts, error) != 0)
            return error_wrap(error, "%s", stage->label);
    }
    return 0;
}

static int fill(struct instance *instance, struct object *service, const struct plan *plan,
                struct error *error)
{
    bool from_drafts = plan->options & INSTANCE_FROM_DRAFTS;
    GString *assignments = plan->argument != NULL
                               ? g_string_new(plan->argument)
                               : store_read(service->directory, PARAMS_FILE, error);

    if (assignments == NULL)
        return -1;
    instance->assignments = g_string_free(assignments, FALSE);

    struct job *job = instance->job = job_new(plan->config, error);
    if (job == NULL)
        return -1;
    if (params_assign(job, instance->assignments, error) != 0) {
        if (plan->argument == NULL)
            error_hint(error, "the last start had set it: stop the service, and start it anew");
        return -1;
    }
    if (resolve_links(service, job, job->stages, from_drafts, error) != 0 ||
        resolve_links(service, job, job->sinks, from_drafts, error) != 0)
        return -1;
    instance->feeds = feeds_new(service, job, error);
    return instance->feeds != NULL ? 0 : -1;
}

struct instance *instance_new(struct object *service, const struct plan *plan, struct error *error)
{
    struct instance *instance = g_rc_box_new0(struct instance);

    instance->service = service;
    g_mutex_init(&instance->lock);
    if (fill(instance, service, plan, error) == 0)
        return instance;
    instance_unref(instance);
    return NULL;
}

struct instance *instance_ref(struct instance *instance)
{
    return g_rc_box_acquire(instance);
}

static void clear(void *data)
{
    struct instance *instance = data;

    shared_unref(instance->shared);
    g_clear_pointer(&instance->feeds, g_ptr_array_unref);
    job_free(instance->job);
    g_free(instance->assignments);
    g_mutex_clear(&instance->lock);
}

void instance_unref(struct instance *instance)
{
    g_rc_box_release_full(instance, clear);
}

int instance_activate(struct object *service, void *data, struct error *error)
{
    const struct instance *instance = data;
    g_autoptr(GString) stored = store_read(service->directory, PARAMS_FILE, error);

    for (guint i = 0; i < instance->job->links->len; i++) {
        const struct job_link *link = job_link(instance->job, i);
        struct object *connection = object_find(service, &connection_kind, link->name, error);
        if (connection == NULL || draft_activate(connection, link->config, error) != 0)
            return -1;
    }
    if (stored != NULL && strcmp(stored->str, instance->assignments) == 0)
        return 0;
    return store_write_text(service->directory, PARAMS_FILE, instance->assignments, error);
}

bool instance_has_drafted_links(struct object *service, const struct instance *instance)
{
    for (guint i = 0; i < instance->job->links->len; i++) {
        const struct job_link *link = job_link(instance->job, i);
        const struct object *connection =
            object_child(object_root(service), &connection_kind, link->name);
        if (connection == NULL || strcmp(connection->draft, config_source(link->config)) != 0)
            return false;
    }
    return true;
}

struct shared *instance_shared(struct instance *instance)
{
    LOCK_FOR_BLOCK(&instance->lock);

    return instance->shared != NULL ? shared_ref(instance->shared) : NULL;
}
