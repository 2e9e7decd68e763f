/* Each round syncs the appliers, so that the hold is short and no table waits for its copy, and
 * then compares on an errand until that needs another. */
#include "core/verify/verb.h"

#include "core/base/store.h"
#include "core/channel/channel.h"
#include "core/graph/applier.h"
#include "core/graph/standing.h"
#include "core/share/shared_applier.h"
#include "core/tree/errand.h"
#include "core/tree/files.h"
#include "core/tree/supervisor.h"
#include "core/verify/verify.h"
#include "core/verify/way.h"

#include <inttypes.h>

/* Reference-counted, since the errand outlasts a request that is interrupted. */
struct inquiry {
    struct object *applier;
    struct request *request;
    char *table; /* as the verb names it, or NULL */
    struct verification verification;
    GQueue way_back;    /* the appliers that are still to be synced in this round */
    char *why_not_held; /* NULL, or what may explain a difference */
};

static void clear_inquiry(void *data)
{
    struct inquiry *inquiry = data;

    verification_clear(&inquiry->verification);
    g_queue_clear_full(&inquiry->way_back, (GDestroyNotify)object_unref);
    g_free(inquiry->table);
    g_free(inquiry->why_not_held);
    object_unref(inquiry->applier);
}

static void finish(struct inquiry *inquiry, const struct error *error)
{
    request_finish(inquiry->request, error);
    g_rc_box_release_full(inquiry, clear_inquiry);
}

/* A sync may fail, but the user may also have given up. */
static bool goes_on(struct inquiry *inquiry, const struct error *error)
{
    struct error unusable;

    if (error != NULL && error->code == EINTR)
        finish(inquiry, error);
    else if (object_check_usable(inquiry->applier, &unusable) != 0)
        finish(inquiry, &unusable);
    else
        return true;
    return false;
}

static struct request *then(struct inquiry *inquiry, request_finished *next)
{
    return request_step(inquiry->request, next, inquiry);
}

static void describe_rows(const struct verification *verification, GString *out)
{
    bool is_one = verification->rows == 1;

    g_string_append_printf(out, "%" PRIu64 " %s in %s", verification->rows,
                           is_one ? "row differs" : "rows differ", verification->first_label);
    if (verification->differing_tables > 1)
        g_string_append_printf(out, " and %u other table%s", verification->differing_tables - 1,
                               verification->differing_tables > 2 ? "s" : "");
    if (verification->listing.count < verification->rows)
        g_string_append_printf(out, "; `verify` lists %" PRIu64, verification->listing.count);
}

static int judge(const struct inquiry *inquiry, struct error *error)
{
    const struct verification *verification = &inquiry->verification;
    g_autoptr(GString) message = g_string_new(NULL);

    if (verification->rows == 0 && verification->incomparable_tables == 0)
        return 0;
    if (verification->rows > 0)
        describe_rows(verification, message);
    if (verification->incomparable_tables > 0)
        g_string_append_printf(message, "%s%s", message->len > 0 ? "; " : "",
                               verification->first_problem.message);
    if (verification->incomparable_tables > 1)
        g_string_append_printf(message, "; nor %u more", verification->incomparable_tables - 1);
    if (inquiry->why_not_held != NULL)
        g_string_append_printf(message, "; %s", inquiry->why_not_held);
    error_set(error, EBADMSG, "%s", message->str);
    if (verification->incomparable_tables > 0 && verification->first_problem.censored[0] != '\0')
        error_private(error, "%s", verification->first_problem.censored);
    if (inquiry->why_not_held != NULL)
        return error_hint(error, "changes that are not applied count as differences: see the file "
                                 "`verify`, or get the applier running and verify again");
    if (verification->rows == 0)
        return error_hint(error, "%s", verification->first_problem.hint);
    return error_hint(error,
                      "see the file `verify`; mend the rows, or copy the table anew with `copy %s`",
                      verification->first_label);
}

static void start_round(struct inquiry *inquiry);

static void after_errand(void *data, const struct error *error)
{
    struct inquiry *inquiry = data;
    struct error verdict;

    if (error == NULL)
        finish(inquiry, judge(inquiry, &verdict) == 0 ? NULL : &verdict);
    else if (error->class != ERROR_RETRY)
        finish(inquiry, error);
    else if (goes_on(inquiry, NULL))
        start_round(inquiry);
}

static int run(struct task *task, void *inquiry, struct error *error)
{
    return verification_run(task, &((struct inquiry *)inquiry)->verification, error);
}

static void release(struct object *applier G_GNUC_UNUSED, void *inquiry,
                    const struct error *error G_GNUC_UNUSED)
{
    g_rc_box_release_full(inquiry, clear_inquiry);
}

static void start_errand(struct inquiry *inquiry)
{
    static const struct errand_calls calls = {run, release};

    errand_start(inquiry->applier, then(inquiry, after_errand), &calls, g_rc_box_acquire(inquiry));
}

static char *explain_lag(const struct inquiry *inquiry, bool is_log_current)
{
    const struct apply_report *report = &applier_of(inquiry->applier)->report;
    const char *state = status_state(inquiry->applier);
    struct log_state log;

    log_get_state(inquiry->verification.job->log, &log);
    if (report->is_copying)
        return g_strdup_printf("the applier is %s, and behind with its copy", state);
    if (report->position.trx + 1 < log.end.trx) {
        uint64_t count = log.end.trx - report->position.trx - 1;
        return g_strdup_printf("the applier is %s, and %" PRIu64 " transaction%s behind", state,
                               count, count > 1 ? "s" : "");
    }
    return is_log_current ? NULL
                          : g_strdup("the channel cannot sync, so the applier may be behind");
}

static void after_channel_sync(void *data, const struct error *error)
{
    struct inquiry *inquiry = data;

    if (!goes_on(inquiry, error))
        return;
    g_free(inquiry->why_not_held);
    inquiry->why_not_held = explain_lag(inquiry, error == NULL);
    start_errand(inquiry);
}

/* The applier may have been restarted with another config since the round before. */
static bool renew_job(struct inquiry *inquiry)
{
    struct error error;

    apply_job_unref(inquiry->verification.job);
    inquiry->verification.job = applier_new_job(inquiry->applier, false, &error);
    if (inquiry->verification.job != NULL)
        return true;
    finish(inquiry, &error);
    return false;
}

static void after_sync(void *data, const struct error *error)
{
    struct inquiry *inquiry = data;

    struct error elsewhere;

    if (!goes_on(inquiry, error) || !renew_job(inquiry))
        return;
    if (shared_applier_stands_by(inquiry->applier)) {
        error_set(&elsewhere, EBUSY, "the applier works on another mount, and stands by here");
        error_hint(&elsewhere, "verify where its status says `role applying`");
        finish(inquiry, &elsewhere);
        return;
    }

    struct apply_job *running = error == NULL ? supervisor_job(inquiry->applier) : NULL;
    apply_job_unref(inquiry->verification.running);
    inquiry->verification.running = running != NULL ? apply_job_ref(running) : NULL;
    if (running != NULL)
        start_errand(inquiry);
    else
        channel_sync(applier_active_channel(inquiry->applier), then(inquiry, after_channel_sync));
}

static void sync_next(void *data, const struct error *error)
{
    struct inquiry *inquiry = data;

    if (!goes_on(inquiry, error))
        return;

    struct object *other = g_queue_pop_head(&inquiry->way_back);
    struct error unusable;
    if (other == NULL) {
        applier_sync(inquiry->applier, then(inquiry, after_sync));
        return;
    }
    if (object_check_usable(other, &unusable) == 0)
        applier_sync(other, then(inquiry, sync_next));
    else
        sync_next(inquiry, NULL);
    object_unref(other);
}

static void start_round(struct inquiry *inquiry)
{
    struct verification *verification = &inquiry->verification;

    way_back_find(inquiry->applier, verification->job, &inquiry->way_back);
    verification->is_two_way |=
        inquiry->way_back.length > 0 || applier_of(inquiry->applier)->is_in_ring;
    sync_next(inquiry, NULL);
}

/* The channel's sync brings its list of tables up to date. */
static void choose_tables(void *data, const struct error *error)
{
    struct inquiry *inquiry = data;
    struct verification *verification = &inquiry->verification;
    struct error failure;

    if (!goes_on(inquiry, error) || !renew_job(inquiry))
        return;
    verification->tables = applier_tables_named(
        verification->job->config, verification->job->tables, inquiry->table, &failure);
    if (verification->tables != NULL)
        start_round(inquiry);
    else
        finish(inquiry, &failure);
}

static int check_has_tables(struct object *applier, struct error *error)
{
    struct plan plan;

    if (plan_make(&plan, applier, false, error) != 0)
        return -1;

    bool has_tables = connector_of(plan.connection)->target != NULL;
    plan_clear(&plan);
    if (has_tables)
        return 0;
    error_set(error, ENOTSUP, "verify compares tables, and this applier's target has topics");
    return error_hint(error, "compare the source with a database that is fed from them");
}

void verify_verb(struct object *applier, const char *argument, struct request *request)
{
    struct object *channel = applier_active_channel(applier);
    struct error error;

    if (channel == NULL) {
        supervisor_refuse_as_stopped(applier, request);
        return;
    }

    g_autoptr(config_ref_t) source = channel_source(channel, &error);
    if (source == NULL || connector_check_snapshots(source, "verify", &error) != 0 ||
        check_has_tables(applier, &error) != 0) {
        request_finish(request, &error);
        return;
    }

    struct inquiry *inquiry = g_rc_box_new0(struct inquiry);
    inquiry->applier = object_ref(applier);
    inquiry->request = request;
    inquiry->table = argument != NULL && *argument != '\0' ? g_strdup(argument) : NULL;
    verification_init(&inquiry->verification, applier->directory);
    channel_sync(channel, then(inquiry, choose_tables));
}

void verify_show(struct object *applier, GString *out)
{
    struct error ignored;
    g_autoptr(GString) lines = store_read(applier->directory, VERIFY_STORED_FILE, &ignored);

    if (lines != NULL)
        bytes_put(out, lines->str, lines->len);
}
