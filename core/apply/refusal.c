#include "core/apply/refusal.h"

int refuse_gap(const struct worker *worker, const struct event *event, struct error *error)
{
    const char *label = event->change.schema->label;

    error_set(error, ENOTRECOVERABLE, "%s has changed in ways that the log does not hold", label);
    if (!worker_has_snapshots(worker))
        error_hint(error,
                   "there is no source to copy it from. Mend it on the target, and then:  "
                   "echo 'skip %" G_GUINT64_FORMAT "' > control",
                   event->trx);
    else if (worker->report.is_in_ring)
        error_hint(error,
                   "a new copy would replace the target's own changes to it. If that is right:"
                   "  echo 'copy %s' > control;  or else skip this transaction",
                   label);
    else if (worker_copies(worker))
        error_hint(error, "a new copy would erase the rows that `ops` has kept. Set `copy = merge` "
                          "and restart; or skip this transaction");
    else
        error_hint(error, "set `copy = replace` and restart, to copy it again; or exclude it");
    return error_as_conflict(error);
}

int refuse_ddl(const struct event *event, struct error *error)
{
    const struct schema *schema = event->change.schema;

    error_set(error, EINVAL, "%s has been %s on the source, and `ddl` is `stop`", schema->label,
              schema->columns->len > 0 ? "altered" : "dropped");
    error_hint(error,
               "see the channel's event at offset %" G_GUINT64_FORMAT ", do the same on the "
               "target, and then: echo 'skip %" G_GUINT64_FORMAT "' > control",
               event->offset, event->trx);
    return error_as_conflict(error);
}
