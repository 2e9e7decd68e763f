#include "core/apply/resolver.h"

#include "core/apply/conflict_line.h"
#include "core/apply/conflicts_file.h"
#include "core/apply/lookup.h"
#include "core/apply/retelling.h"
#include "core/base/arena.h"
#include "core/model/render.h"
#include "core/model/row.h"

#include <inttypes.h>

/* The changes that wait are settled a window at a time, which is written before the next is looked
 * up. It narrows where the target's rows are large. */
enum {
    WIDEST_WINDOW = 4096,
    WINDOW_BYTES = 4 << 20,
    USUAL_TEXT = 64 << 10
};

struct waiting {
    struct applied_table *table;
    struct change change;
    uint64_t trx;
    uint64_t offset;
    bool in_order;
    bool is_tentative;
    bool is_merged;

    /* Under its old key and its new one, which may be the same; NULL where it has none. */
    struct found *old;
    struct found *new;
};

struct resolver {
    struct worker *worker;
    struct policy policy;
    struct lookup *lookup;
    GArray *waiting;
    struct arena arena; /* their rows */
    guint window;

    GString *lines;
    GString *stuck_line; /* of the first conflict that it has not settled */
    uint64_t stuck_trx;
};

struct resolver *resolver_new(struct worker *worker, struct error *error)
{
    struct resolver *resolver = g_new(struct resolver, 1);

    *resolver = (struct resolver){worker,
                                  .lookup = lookup_new(worker),
                                  .waiting = g_array_new(FALSE, FALSE, sizeof(struct waiting)),
                                  .window = WIDEST_WINDOW,
                                  .lines = g_string_new(NULL),
                                  .stuck_line = g_string_new(NULL)};
    if (policy_parse(&resolver->policy, retelling_policy(worker), error) != 0)
        g_clear_pointer(&resolver, resolver_free);
    return resolver;
}

static void forget_changes(struct resolver *resolver)
{
    lookup_clear(resolver->lookup);
    g_array_set_size(resolver->waiting, 0);
    arena_clear(&resolver->arena);
}

void resolver_forget(struct resolver *resolver)
{
    forget_changes(resolver);
    bytes_reset(&resolver->lines, USUAL_TEXT);
    bytes_reset(&resolver->stuck_line, USUAL_TEXT);
    resolver->stuck_trx = 0;
}

void resolver_free(struct resolver *resolver)
{
    forget_changes(resolver);
    policy_clear(&resolver->policy);
    lookup_free(resolver->lookup);
    g_array_unref(resolver->waiting);
    g_string_free(resolver->lines, TRUE);
    g_string_free(resolver->stuck_line, TRUE);
    g_free(resolver);
}

bool resolver_settles(const struct resolver *resolver)
{
    return resolver->policy.kind != POLICY_STOP;
}

bool resolver_sees_all(const struct resolver *resolver)
{
    return resolver->policy.kind == POLICY_NEWER;
}

int resolver_check_table(const struct resolver *resolver, const struct applied_table *table,
                         struct error *error)
{
    if (policy_check(&resolver->policy, table->projection->to, error) == 0)
        return 0;
    return error_wrap(error, "%s", table->projection->from->label);
}

static struct slice keep(struct resolver *resolver, struct slice row)
{
    return row.data != NULL ? arena_copy(&resolver->arena, row) : row;
}

void resolver_add(struct resolver *resolver, struct applied_table *table, const struct event *event,
                  bool in_order)
{
    struct waiting waiting = {table, event->change, event->trx, event->offset,
                              .in_order = in_order};

    waiting.change.before = keep(resolver, event->change.before);
    waiting.change.after = keep(resolver, event->change.after);
    g_array_append_val(resolver->waiting, waiting);
}

void resolver_add_tentative(struct resolver *resolver, struct applied_table *table,
                            const struct event *event, bool in_order)
{
    resolver_add(resolver, table, event, in_order);
    g_array_index(resolver->waiting, struct waiting, resolver->waiting->len - 1).is_tentative =
        true;
}

size_t resolver_size(const struct resolver *resolver)
{
    return resolver->arena.size + resolver->waiting->len * sizeof(struct waiting);
}

static struct event event_of(const struct waiting *waiting, const struct change *change)
{
    return (struct event){*change, .offset = waiting->offset, .trx = waiting->trx};
}

/* No more waits in memory than the file would keep. */
static void add_line(struct resolver *resolver, const struct schema *table,
                     const struct event *event, struct verdict verdict, struct slice target)
{
    conflict_line_put(table, event, verdict, target, resolver->lines);
    if (resolver->lines->len > CONFLICTS_LIMIT / 4 * 3)
        conflicts_shorten(resolver->lines, 0, CONFLICTS_LIMIT / 2);
}

static void note(struct resolver *resolver, const struct waiting *waiting, struct verdict verdict,
                 struct slice target)
{
    const struct schema *table = waiting->table->projection->from;
    struct event event = event_of(waiting, &waiting->change);

    if (verdict.action == ACTION_STOP && resolver->stuck_trx == 0) {
        resolver->stuck_trx = waiting->trx;
        conflict_line_put(table, &event, verdict, target, resolver->stuck_line);
    } else if (verdict.action != ACTION_STOP && verdict.conflict != CONFLICT_NONE) {
        add_line(resolver, table, &event, verdict, target);
    }
}

static void pass_on(struct resolver *resolver, const struct waiting *waiting,
                    const struct change *change)
{
    struct event event = event_of(waiting, change);

    batch_add(resolver->worker->batch, waiting->table, &event, waiting->in_order);
}

static struct verdict judge(struct resolver *resolver, const struct waiting *waiting,
                            const struct change *change, const struct found *found)
{
    if (waiting->is_merged || (waiting->is_tentative && found->count == 0))
        return (struct verdict){CONFLICT_NONE,
                                change->op == OP_DELETE ? ACTION_IGNORE : ACTION_APPLY};
    return policy_judge(&resolver->policy, change, found->row, resolver->worker->report.is_in_ring);
}

static void take_away(struct found *found)
{
    if (found != NULL && found->count > 0 && --found->count == 0)
        found->row = (struct slice){0};
}

/* The change's new row, with what the source did not send taken from the target's old one. */
static struct slice whole_row(struct resolver *resolver, const struct waiting *waiting)
{
    if (waiting->old == NULL || waiting->old->count == 0 || !row_has_absent(waiting->change.after))
        return waiting->change.after;

    g_autoptr(GString) row = g_string_new(NULL);
    return lookup_keep(resolver->lookup, row_merge(waiting->old->row, waiting->change.after, row));
}

static void put_there(struct resolver *resolver, const struct waiting *waiting, struct slice row)
{
    *waiting->new = (struct found){row, waiting->new->count + 1};
    if (!waiting->change.before_is_whole)
        policy_note_applied(&resolver->policy, waiting->change.schema, row);
}

static void apply_as_it_is(struct resolver *resolver, const struct waiting *waiting)
{
    struct slice row = whole_row(resolver, waiting);

    pass_on(resolver, waiting, &waiting->change);
    take_away(waiting->old);
    if (waiting->new != NULL)
        put_there(resolver, waiting, row);
}

static int refuse_partial_row(struct resolver *resolver, const struct waiting *waiting,
                              struct error *error)
{
    const struct change *change = &waiting->change;
    g_autofree char *name = render_row_name(change->schema, change_identity(change));

    note(resolver, waiting, (struct verdict){CONFLICT_MISSING, ACTION_STOP}, (struct slice){0});
    error_set(error, ENODATA,
              "cannot update %s (offset %" PRIu64 "): the target has no such row, and the source "
              "did not send all the values to insert it",
              name, waiting->offset);
    error_private(error,
                  "cannot update a row of %s (offset %" PRIu64 "): the target has no such row",
                  change->schema->label, waiting->offset);
    error_hint(error,
               "have the source send whole rows (`before = full` on the channel, and `prepare`); "
               "then: echo 'copy %s' > control",
               waiting->table->projection->from->label);
    error->class = ERROR_CONFLICT;
    return -1;
}

/* Inserts the row, or writes it over the one that has its key. */
static void force(struct resolver *resolver, const struct waiting *waiting, struct slice row)
{
    const struct schema *schema = waiting->change.schema;
    bool is_taken = schema->has_key && waiting->new->count > 0;

    pass_on(resolver, waiting,
            &(struct change){is_taken ? OP_UPDATE : OP_INSERT, schema, .after = row});
    if (is_taken)
        take_away(waiting->new);
    put_there(resolver, waiting, row);
}

/* A change of key is judged as an update of the old row, and as an insert of the new one. Under
 * `newer`, a node that has changed the old row meanwhile keeps it, and sends it back. */
static int settle_move(struct resolver *resolver, const struct waiting *waiting,
                       struct error *error)
{
    const struct change *change = &waiting->change;
    struct change insert = {OP_INSERT, change->schema, .after = whole_row(resolver, waiting)};
    struct change removal = {OP_DELETE, change->schema, change->before,
                             .before_is_whole = change->before_is_whole};
    bool was_there = waiting->old->count > 0;
    struct verdict leaving = judge(resolver, waiting, was_there ? &removal : change, waiting->old);
    struct verdict coming = judge(resolver, waiting, &insert, waiting->new);
    bool by_age = resolver->policy.kind == POLICY_NEWER;
    bool comes = coming.action == ACTION_APPLY && (by_age || leaving.action == ACTION_APPLY);
    bool leaves = was_there && leaving.action == ACTION_APPLY && (by_age || comes);

    if (leaving.action == ACTION_STOP || coming.action == ACTION_STOP)
        comes = leaves = true;
    else if (comes && row_has_absent(insert.after))
        return refuse_partial_row(resolver, waiting, error);
    else if (!was_there)
        leaving.action = comes ? ACTION_APPLY : ACTION_IGNORE;
    note(resolver, waiting, leaving, waiting->old->row);
    note(resolver, waiting, coming, waiting->new->row);
    if (comes && leaves && (coming.conflict == CONFLICT_NONE || coming.action == ACTION_STOP)) {
        apply_as_it_is(resolver, waiting);
        return 0;
    }
    if (leaves) {
        pass_on(resolver, waiting, &removal);
        take_away(waiting->old);
    }
    if (comes)
        force(resolver, waiting, insert.after);
    return 0;
}

static int settle(struct resolver *resolver, const struct waiting *waiting, struct error *error)
{
    const struct change *change = &waiting->change;

    if (change->op == OP_UPDATE && change->schema->has_key && waiting->old != waiting->new)
        return settle_move(resolver, waiting, error);

    const struct found *found = change->op == OP_INSERT ? waiting->new : waiting->old;
    struct verdict verdict = judge(resolver, waiting, change, found);
    bool is_forced =
        verdict.action == ACTION_APPLY && (change->op == OP_INSERT || found->count == 0);
    if (is_forced && row_has_absent(change->after))
        return refuse_partial_row(resolver, waiting, error);
    note(resolver, waiting, verdict, found->row);
    if (is_forced)
        force(resolver, waiting, change->after);
    else if (verdict.action != ACTION_IGNORE)
        apply_as_it_is(resolver, waiting);
    return 0;
}

/* Returns 1; 0 if the window is too wide; or -1. */
static int look_up(struct resolver *resolver, struct waiting *first, guint count,
                   struct error *error)
{
    struct lookup *lookup = resolver->lookup;

    lookup_clear(lookup);
    for (struct waiting *each = first; each < first + count; each++) {
        const struct change *change = &each->change;
        if (change->op != OP_INSERT)
            each->old = lookup_add(lookup, each->table, change_identity(change), true);
        if (change->op != OP_DELETE)
            each->new = lookup_add(lookup, each->table, change->after, change->schema->has_key);
    }
    return lookup_read(lookup, count > 1 ? WINDOW_BYTES : SIZE_MAX, error);
}

/* Returns how many it has settled, or -1. */
static int settle_window(struct resolver *resolver, guint start, struct batch_failure *failure,
                         struct error *error)
{
    struct waiting *first = &g_array_index(resolver->waiting, struct waiting, start);
    guint count = MIN(resolver->window, resolver->waiting->len - start);
    int fits = look_up(resolver, first, count, error);
    guint done = 0;

    if (fits == 0)
        resolver->window = MAX(count / 4, 1);
    else if (count == resolver->window && lookup_size(resolver->lookup) < WINDOW_BYTES / 4)
        resolver->window = MIN(count * 2, WIDEST_WINDOW);
    for (; fits > 0 && done < count &&
           (done == 0 || lookup_size(resolver->lookup) <= 2UL * WINDOW_BYTES);
         done++) {
        if (settle(resolver, &first[done], error) != 0) {
            *failure = (struct batch_failure){first[done].table, first[done].trx};
            return -1;
        }
    }
    return fits < 0 ? -1 : (int)done;
}

int resolver_flush(struct resolver *resolver, struct batch_failure *failure, struct error *error)
{
    struct worker *worker = resolver->worker;

    for (guint start = 0; start < resolver->waiting->len;) {
        if (batch_flush(worker->batch, worker, failure, error) != 0)
            return -1;

        int count = settle_window(resolver, start, failure, error);
        if (count < 0)
            return -1;
        start += (guint)count;
    }
    forget_changes(resolver);
    return 0;
}

int resolver_merge(struct resolver *resolver, struct applied_table *table, const struct slice *rows,
                   size_t count, struct error *error)
{
    struct worker *worker = resolver->worker;
    uint64_t counted_by_caller = worker->report.rows;
    struct batch_failure failure;

    for (size_t i = 0; i < count; i++) {
        struct waiting waiting = {table,
                                  {OP_INSERT, table->bound->schema, .after = rows[i]},
                                  .in_order = table->bound->runs_triggers,
                                  .is_merged = true};
        g_array_append_val(resolver->waiting, waiting);
    }

    bool has_failed = resolver_flush(resolver, &failure, error) != 0 ||
                      batch_flush(worker->batch, worker, &failure, error) != 0;
    forget_changes(resolver);
    batch_clear(worker->batch);
    worker->report.rows = counted_by_caller;
    return has_failed ? -1 : 0;
}

void resolver_note_skipped(struct resolver *resolver, const struct event *event)
{
    add_line(resolver, event->change.schema, event, (struct verdict){CONFLICT_NONE, ACTION_SKIP},
             (struct slice){0});
}

int resolver_publish(struct resolver *resolver, struct error *error)
{
    if (resolver->lines->len > 0 && conflicts_append(resolver->worker->job->directory,
                                                     slice_of(resolver->lines), 0, error) != 0)
        return -1;
    resolver_forget(resolver);
    return 0;
}

/* `error` tells of the conflict as well, so a failure here loses nothing. */
void resolver_publish_stuck(struct resolver *resolver, uint64_t trx)
{
    struct error ignored;

    if (resolver->stuck_trx == trx)
        conflicts_append(resolver->worker->job->directory, slice_of(resolver->stuck_line),
                         (uint64_t)g_string_hash(resolver->stuck_line) << 32 | trx, &ignored);
}
