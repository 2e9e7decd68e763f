#include "core/verify/way.h"

#include "core/tree/kinds.h"
#include "core/tree/supervisor.h"

/* The server and the database, whoever logs in and however. */
static char *address_of(const struct config *connection)
{
    const char *url = config_text(connection, "url");
    g_autofree char *head = g_strndup(url, strcspn(url, "?"));
    const char *user_end = strrchr(head, '@');
    const char *scheme_end = strstr(head, "://");

    return g_strdup(user_end != NULL     ? user_end + 1
                    : scheme_end != NULL ? scheme_end + strlen("://")
                                         : head);
}

/* A URL may name a whole server, and with it each of its databases. */
static bool overlap(const struct config *one, const struct config *other)
{
    g_autofree char *first = address_of(one);
    g_autofree char *second = address_of(other);
    size_t shared = MIN(strlen(first), strlen(second));
    const char *rest = first[shared] != '\0' ? first + shared : second + shared;

    return shared > 0 && strncmp(first, second, shared) == 0 &&
           (*rest == '\0' || *rest == '/' || first[shared - 1] == '/');
}

/* Takes the appliers that it has tried out of `untried`. */
static bool find_way(GPtrArray *untried, const struct config *from, const struct config *to,
                     GQueue *way)
{
    for (guint i = 0; i < untried->len; i++) {
        struct object *applier = untried->pdata[i];
        const struct apply_job *job = applier != NULL ? supervisor_job(applier) : NULL;
        if (job == NULL || !overlap(job->source, from))
            continue;
        untried->pdata[i] = NULL;
        if (overlap(job->target, to) || find_way(untried, job->target, to, way)) {
            g_queue_push_head(way, object_ref(applier));
            return true;
        }
    }
    return false;
}

void way_back_find(struct object *applier, const struct apply_job *job, GQueue *way)
{
    g_autoptr(GPtrArray) appliers = object_descendants(object_root(applier), &applier_kind);
    g_autoptr(GPtrArray) untried = g_ptr_array_new();

    g_ptr_array_extend(untried, appliers, NULL, NULL);
    g_ptr_array_remove(untried, applier);
    find_way(untried, job->target, job->source, way);
}
