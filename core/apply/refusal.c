#include "core/apply/refusal.h"

#include "core/model/gap.h"

/* Adds what the channel knows of the cause. Returns what to do before skipping. */
static const char *explain(const struct change *gap, struct error *error)
{
    static const struct {
        const char *cause;
        const char *remedy;
    } texts[] = {
        [GAP_ERASURE] = {"the rows of one tag are gone",
                         "only an applier to SQL whose rules leave the tag's column alone can "
                         "delete them. Do that yourself, and then"},
        [GAP_REPEATS] = {"it has no key, and its producer may be sending changes again",
                         "compare it with the source once the applier has caught up; "
                         "`accept = repeats` on the channel takes such records as new. To go on"},
        [GAP_NEW_COLUMN] =
            {"it has a new column, and no record tells what the older rows have in it",
             "if that has a default, give it to those rows on the target; "
             "`accept = defaults` on the channel leaves them null. To go on"},
        [GAP_TWO_WRITERS] = {"several appliers publish it, and one without a `tag` has emptied it",
                             "give each a `tag`, or one that succeeds the others `copy = replace`. "
                             "Delete that one's rows on the target, and then"},
        [GAP_CASCADE] = {"a foreign key has cascaded into it",
                         "parent and children in one topic of `format = json` avoid this. Mend it "
                         "on the target, and then"},
        [GAP_LOST_CASCADE] = {"a foreign key may have cascaded into it, in records that are gone "
                              "from a parent's topic",
                              "keep compaction and retention from that topic's unread records. "
                              "Mend the table on the target, and then"},
        [GAP_COMPACTED] = {"compaction has removed records, and later ones may lack what they had",
                           "set the topic's cleanup.policy to delete, or raise its "
                           "min.compaction.lag.ms. Mend the table on the target, and then"},
    };
    enum gap_cause cause = gap_cause_of(gap);

    if (cause == GAP_UNTOLD || cause >= G_N_ELEMENTS(texts))
        return "there is no source to copy it from. Mend it on the target, and then";
    g_strlcat(error->message, ": ", sizeof error->message);
    g_strlcat(error->message, texts[cause].cause, sizeof error->message);
    return texts[cause].remedy;
}

int refuse_gap(const struct worker *worker, const struct event *event, struct error *error)
{
    const char *label = event->change.schema->label;

    error_set(error, ENOTRECOVERABLE, "%s has changed in ways that the log does not hold", label);
    if (!worker_has_snapshots(worker))
        error_hint(error, "%s:  echo 'skip %" G_GUINT64_FORMAT "' > control",
                   explain(&event->change, error), event->trx);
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
