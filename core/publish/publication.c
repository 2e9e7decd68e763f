/* Delivery to topics. */
#include "core/publish/publication.h"

#include "core/publish/flow.h"
#include "core/publish/keys.h"
#include "core/publish/landing.h"
#include "core/publish/notes.h"
#include "core/publish/route.h"
#include "core/publish/rows.h"

void publication_renew_encoder(struct publication *publication)
{
    const struct apply_job *job = publication->worker->job;

    encoder_free(publication->encoder);
    publication->encoder =
        encoder_new(job->config, config_text(job->config, "channel"), job->source);
}

static int open_publication(struct worker *worker, struct error *error G_GNUC_UNUSED)
{
    const struct apply_job *job = worker->job;
    const struct config *config = job->config;
    const struct publisher_ops *ops = connector_of(job->target)->publisher;
    struct publisher_setup setup = {job->target,
                                    job->source_id,
                                    config_text(config, "compression"),
                                    publishing_partitions(config),
                                    (int64_t)config_number(config, "transaction_timeout"),
                                    job->only_checks};

    worker->publication = g_new(struct publication, 1);
    *worker->publication = (struct publication){
        .worker = worker,
        .ops = ops,
        .publisher = ops->open(worker->task, &setup),
        .spread = config_is(config, "partition_by", "key")     ? SPREAD_BY_KEY
                  : config_is(config, "partition_by", "table") ? SPREAD_BY_TABLE
                                                               : SPREAD_NOT,
        .has_row_keys = !config_is(config, "format", "json"),
        .shares_topics = strstr(config_text(config, "topic"), "{table}") == NULL,
        .holding = g_ptr_array_new(),
        .scratch = g_string_new(NULL),
    };
    routes_init(worker->publication);
    return 0;
}

static void close_publication(struct worker *worker)
{
    g_autofree struct publication *publication = g_steal_pointer(&worker->publication);

    if (publication == NULL)
        return;
    publication->ops->close(publication->publisher);
    g_clear_pointer(&publication->landing, landing_free);
    routes_clear(publication);
    encoder_free(publication->encoder);
    g_ptr_array_unref(publication->holding);
    g_string_free(publication->scratch, TRUE);
}

static int rollback(struct worker *worker, struct error *error G_GNUC_UNUSED)
{
    worker->publication->ops->rollback(worker->publication->publisher);
    return 0;
}

static int load(struct worker *worker, GArray *states, struct error *error)
{
    struct publication *publication = worker->publication;

    g_ptr_array_set_size(publication->holding, 0);
    publication->latest = NULL;
    g_clear_pointer(&publication->landing, landing_free);
    routes_clear(publication);
    routes_init(publication);
    publication_renew_encoder(publication);
    return notes_load(publication, states, error);
}

static int create(struct worker *worker, struct error *error)
{
    return notes_commit(worker->publication, &worker->report.position, error);
}

static int move(struct worker *worker, const struct apply_position *position, struct error *error)
{
    worker->publication->part = (struct part){0};
    if (position->trx > worker->report.position.trx)
        notes_leap(worker->publication);
    return notes_commit(worker->publication, position, error);
}

static int set_state(struct worker *worker, const struct copy_state *old,
                     const struct copy_state *state, struct error *error)
{
    struct publication *publication = worker->publication;

    if ((state != NULL ? notes_put_state(publication, state, error)
                       : notes_drop_state(publication, old, error)) != 0)
        return -1;
    return notes_commit(publication, &worker->report.position, error);
}

static int reveal(struct worker *worker, struct error *error)
{
    struct publication *publication = worker->publication;

    return publication->may_lag ? notes_commit(publication, &worker->report.position, error) : 0;
}

const struct delivery delivery_to_topics = {
    .holder_noun = "topic",
    .position_noun = "position topic",
    .open = open_publication,
    .close = close_publication,
    .rollback = rollback,
    .load = load,
    .create = create,
    .move = move,
    .set_state = set_state,
    .check_table = rows_check_table,
    .copy_table = rows_copy_table,
    .can_go_aside = landing_is_possible,
    .land = landing_go_on,
    .advance = flow_advance,
    .skip = flow_skip,
    .reveal = reveal,
};
