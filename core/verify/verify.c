#include "core/verify/verify.h"

#include "core/apply/tables.h"
#include "core/base/spool.h"
#include "core/base/store.h"
#include "core/verify/look.h"

enum {
    LOOKS = 2,
    TWO_WAY_LOOKS = 3, /* since a busy row may be caught at the same value twice */
    /* For an applier that leads back from another mount, and so cannot be synced. */
    TWO_WAY_PAUSE_MS = 1000,
};

struct comparison {
    struct verification *verification;
    struct applied_table *table;
    struct balance *balance;
    bool is_last;
    struct suspicion left; /* after this look */
    uint64_t rows;
};

static void suspicion_clear(struct suspicion *suspicion)
{
    spool_free(suspicion->notes);
    sample_free(suspicion->sample);
    *suspicion = (struct suspicion){0};
}

void verification_init(struct verification *verification, const char *directory)
{
    *verification = (struct verification){.directory = g_strdup(directory),
                                          .listing.lines = g_string_new(NULL)};
}

void verification_clear(struct verification *verification)
{
    suspicion_clear(&verification->suspicion);
    apply_job_unref(verification->job);
    apply_job_unref(verification->running);
    g_clear_pointer(&verification->tables, g_ptr_array_unref);
    g_string_free(verification->listing.lines, TRUE);
    g_free(verification->first_label);
    g_free(verification->directory);
}

static int take_row(void *data, struct weight weight, struct slice row, struct error *error)
{
    struct comparison *comparison = data;

    if (comparison->is_last)
        sample_offer(comparison->verification->suspicion.sample, weight, row);
    return balance_add(comparison->balance, weight, error);
}

/* The spool is read afresh, in case a look before this one has been cut short. */
static int add_notes(struct comparison *comparison, struct spool *notes, struct error *error)
{
    struct weight note;
    struct slice record;
    uint8_t tag;
    int more;

    spool_cut(notes, spool_size(notes));
    while ((more = spool_next(notes, &tag, &record, error)) > 0) {
        memcpy(&note, record.data, sizeof note);
        if (balance_add(comparison->balance, note, error) != 0)
            return -1;
    }
    return more;
}

/* Returns how many rows differ. The note's `count` and `row` get a hash of what only the source
 * has, and of what only the target has. */
static uint64_t sum_up_key(const struct weight *weights, size_t count, struct weight *note)
{
    uint64_t rows[2] = {0};
    uint64_t hashes[2] = {0};

    for (size_t i = 0; i < count; i++) {
        bool is_targets = weights[i].count < 0;
        rows[is_targets] += (uint64_t)ABS(weights[i].count);
        hashes[is_targets] += (uint64_t)weights[i].count * weights[i].row;
    }
    *note = (struct weight){weights->key, hashes[1], (int64_t)hashes[0], .is_note = true};
    return MAX(rows[0], rows[1]);
}

/* In a two-way graph, a row that has changed on both sides since the look before is being written
 * on the target, and the source follows. */
static bool persists(const struct verification *verification, const struct weight *earlier,
                     const struct weight *note)
{
    if (earlier == NULL)
        return verification->suspicion.looks == 0;
    return !verification->is_two_way || earlier->row == note->row || earlier->count == note->count;
}

static int judge_key(void *data, const struct weight *weights, size_t count, struct error *error)
{
    struct comparison *comparison = data;
    struct verification *verification = comparison->verification;
    const struct weight *earlier = weights->is_note ? weights : NULL;
    struct weight note;

    weights += earlier != NULL;
    count -= earlier != NULL;

    uint64_t rows = count > 0 ? sum_up_key(weights, count, &note) : 0;
    if (rows == 0 || !persists(verification, earlier, &note))
        return 0;
    comparison->rows += rows;
    if (comparison->is_last) {
        sample_list(verification->suspicion.sample, comparison->table->projection, weights, count,
                    &verification->listing);
        return 0;
    }
    sample_want(comparison->left.sample, weights, count);
    return spool_add(comparison->left.notes, 0, (struct slice){(char *)&note, sizeof note}, error);
}

static int compare(struct comparison *comparison, struct sitting *sitting,
                   const struct schema *name, struct error *error)
{
    struct verification *verification = comparison->verification;
    struct spool *notes = verification->suspicion.notes;
    struct look look = {sitting, verification->next + 1 == verification->tables->len,
                        comparison->table, take_row, comparison};
    int found = comparison->table->is_selected ? look_at(&look, name, error) : 0;

    if (found <= 0)
        return found;
    if ((notes != NULL && add_notes(comparison, notes, error) != 0) ||
        balance_settle(comparison->balance, judge_key, comparison, error) != 0)
        return -1;
    if (comparison->rows > 0 || comparison->table->bound->exists)
        return 0;
    error_set(error, ENOENT, "the target has no table %s", comparison->table->bound->schema->label);
    error->class = ERROR_CONFLICT;
    return error_hint(error, "start the applier, which creates it");
}

/* Leaves a suspicion if the table needs another look. */
static int look_once(struct verification *verification, struct sitting *sitting,
                     const struct schema *name, struct error *error)
{
    struct worker *worker = sitting->worker;
    const char *directory = verification->directory;
    unsigned looks = verification->suspicion.looks + 1;
    struct comparison comparison = {
        verification, tables_get(worker, name), balance_new(worker->task, directory),
        looks >= (verification->is_two_way ? TWO_WAY_LOOKS : LOOKS),
        .left = {looks, spool_new(directory), sample_new(&verification->listing)}};
    int result = compare(&comparison, sitting, name, error);

    balance_free(comparison.balance);
    table_unbind(worker, comparison.table);
    if (result == 0 || error->class != ERROR_RETRY)
        suspicion_clear(&verification->suspicion);
    if (result == 0 && comparison.rows > 0 && !comparison.is_last) {
        verification->suspicion = comparison.left;
        return 0;
    }
    suspicion_clear(&comparison.left);
    if (result == 0 && comparison.rows > 0 && verification->differing_tables++ == 0)
        verification->first_label = g_strdup(name->label);
    verification->rows += comparison.rows;
    return result;
}

static int await_way_back(struct task *task, struct error *error)
{
    if (task_wait(task, -1, 0, TWO_WAY_PAUSE_MS, error) < 0)
        return -1;
    error_set(error, EAGAIN, "the target's own writes may not have reached the source");
    error->class = ERROR_RETRY;
    return -1;
}

/* One table that cannot be compared does not keep the others from it. */
static int verify_table(struct verification *verification, struct sitting *sitting,
                        const struct schema *name, struct error *error)
{
    struct worker *worker = sitting->worker;

    while (look_once(verification, sitting, name, error) == 0) {
        if (verification->suspicion.looks == 0)
            return 0;
        sitting_end(sitting);
        if (verification->is_two_way)
            return await_way_back(worker->task, error);
    }
    error_format_context(error, "cannot compare %s", name->label);
    if (error->class != ERROR_CONFLICT)
        return -1;
    if (verification->incomparable_tables++ == 0)
        verification->first_problem = *error;
    return worker->ops->rollback(worker->target, error);
}

int verification_run(struct task *task, struct verification *verification, struct error *error)
{
    g_auto(worker_t) worker;

    if (worker_open(&worker, task, verification->job, error) != 0)
        return -1;

    struct sitting sitting = {&worker, .running = verification->running};
    const GPtrArray *tables = verification->tables;
    while (verification->next < tables->len &&
           verify_table(verification, &sitting, tables->pdata[verification->next], error) == 0)
        verification->next++;
    sitting_end(&sitting);
    if (verification->next < tables->len)
        return -1;
    return store_write(verification->directory, VERIFY_STORED_FILE,
                       slice_of(verification->listing.lines), error);
}
