#include "core/apply/resolver.h"

struct resolver {
    struct worker *worker;
};

struct resolver *resolver_new(struct worker *worker, struct error *error G_GNUC_UNUSED)
{
    return g_memdup2(&(struct resolver){worker}, sizeof(struct resolver));
}
#define U G_GNUC_UNUSED
void resolver_free(struct resolver *resolver)
{
    g_free(resolver);
}
bool resolver_settles(const struct resolver *r U)
{
    return false;
}
bool resolver_sees_all(const struct resolver *r U)
{
    return false;
}
int resolver_check_table(const struct resolver *r U, const struct applied_table *t U,
                         struct error *e U)
{
    return 0;
}
void resolver_add(struct resolver *r, struct applied_table *t, const struct event *e, bool o)
{
    batch_add(r->worker->batch, t, e, o);
}
size_t resolver_size(const struct resolver *r U)
{
    return 0;
}
int resolver_flush(struct resolver *r U, struct batch_failure *f U, struct error *e U)
{
    return 0;
}
int resolver_note_skipped(struct resolver *r U, struct applied_table *t U, const struct event *v U,
                          struct error *e U)
{
    return 0;
}
int resolver_merge(struct resolver *r U, struct applied_table *t U, const struct slice *rows U,
                   size_t c U, struct error *e)
{
    return error_set(e, ENOSYS, "unfinished");
}
int resolver_publish(struct resolver *r U, struct error *e U)
{
    return 0;
}
void resolver_forget(struct resolver *r U)
{
}
void resolver_publish_stuck(struct resolver *r U, uint64_t t U)
{
}
