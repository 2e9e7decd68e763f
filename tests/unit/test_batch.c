/* Netting against applying each change singly, on a target in memory. */
#include "tests/unit/support.h"

#include "core/apply/batch.h"

enum {
    COLUMNS = 3,
    KEYED = 0,
    KEYLESS = 1,
    TABLES = 2
};

/* The values of a row. Each is an interned string, ABSENT among them, or NULL. */
struct row {
    const char *values[COLUMNS];
};

struct target {
    GArray *rows[TABLES];
    unsigned sets;
    unsigned single_rows;
};

struct fixture {
    struct target netted;
    struct target model;
    struct target_table bound[TABLES];
    struct applied_table tables[TABLES];
    struct worker worker;
    struct batch *batch;
    uint64_t events;
    struct batch_failure failure;
    struct error error;
};

static struct row decode(struct slice bytes)
{
    struct reader in = reader_of(bytes);
    struct row row;

    foreach (place, row.values) {
        struct value value = row_next(&in);
        g_autofree char *text = g_strndup(value.text.data, value.text.length);

        *place = value.kind == VALUE_NULL
                     ? NULL
                     : g_intern_string(value.kind == VALUE_TEXT ? text : ABSENT);
    }
    assert_false(in.overrun || reader_has_more(&in));
    return row;
}

static struct row *row_at(const GArray *rows, guint index)
{
    return &g_array_index(rows, struct row, index);
}

static int find(const GArray *rows, const struct schema *schema, struct row row)
{
    for (guint i = 0; i < rows->len; i++) {
        if (memcmp(row_at(rows, i), &row, schema->has_key ? sizeof row.values[0] : sizeof row) == 0)
            return (int)i;
    }
    return -1;
}

static GArray *rows_of(const struct target *target, const struct schema *schema)
{
    return target->rows[schema->has_key ? KEYED : KEYLESS];
}

/* Returns false, and changes nothing, if the row is missing or its new key is taken. */
static bool apply(struct target *target, const struct change *change)
{
    const struct schema *schema = change->schema;
    GArray *rows = rows_of(target, schema);
    int old = change->op != OP_INSERT ? find(rows, schema, decode(change_identity(change))) : -1;

    if (change->op != OP_INSERT && old < 0)
        return false;
    if (change->op != OP_DELETE) {
        struct row new = decode(change->after);
        int holder = schema->has_key ? find(rows, schema, new) : -1;

        if (holder >= 0 && holder != old)
            return false;
        for (int i = 0; i < COLUMNS; i++) {
            if (new.values[i] != g_intern_string(ABSENT))
                continue;
            assert_int_equal(change->op, OP_UPDATE);
            new.values[i] = row_at(rows, (guint)old)->values[i];
        }
        g_array_append_val(rows, new);
    }
    if (old >= 0)
        g_array_remove_index(rows, (guint)old);
    return true;
}

static int refuse(struct error *error)
{
    error_set(error, EEXIST, "refused");
    error->class = ERROR_CONFLICT;
    return -1;
}

static unsigned absent_columns(struct slice bytes)
{
    struct row row = decode(bytes);
    unsigned columns = 0;

    foreach (value, row.values)
        columns = columns << 1 | (*value == g_intern_string(ABSENT));
    return columns;
}

/* Goes backwards, since a set promises no order. */
static int write_set(struct target *target, struct target_table *table, enum op op,
                     const struct slice *rows, size_t count, uint64_t *affected,
                     struct error *error)
{
    target->sets++;
    *affected = 0;
    for (size_t i = count; i-- > 0;) {
        struct change change = {.op = op, .schema = table->schema};

        *(op == OP_DELETE ? &change.before : &change.after) = rows[i];
        if (op == OP_UPDATE)
            assert_int_equal(absent_columns(rows[i]), absent_columns(rows[0]));
        if (apply(target, &change))
            ++*affected;
        else if (op == OP_INSERT)
            return refuse(error);
    }
    return 0;
}

static int write_rows(struct target *target, const struct row_change *changes, size_t count,
                      size_t *failed, struct error *error)
{
    for (*failed = 0; *failed < count; ++*failed) {
        target->single_rows++;
        if (!apply(target, &changes[*failed].change))
            return refuse(error);
    }
    return 0;
}

static int set_up(void **state)
{
    static const struct target_ops ops = {.write_set = write_set, .write_rows = write_rows};
    struct fixture *f = *state = g_new0(struct fixture, 1);

    for (int i = 0; i < TABLES; i++) {
        f->netted.rows[i] = g_array_new(FALSE, FALSE, sizeof(struct row));
        f->model.rows[i] = g_array_new(FALSE, FALSE, sizeof(struct row));
        f->bound[i].schema = sample_schema(i == KEYED ? "keyed" : "keyless", i == KEYED);
        f->tables[i].bound = &f->bound[i];
    }
    f->worker = (struct worker){.ops = &ops, .target = &f->netted};
    f->batch = batch_new();
    return 0;
}

static int tear_down(void **state)
{
    g_autofree struct fixture *f = *state;

    batch_free(f->batch);
    for (int i = 0; i < TABLES; i++) {
        g_array_unref(f->netted.rows[i]);
        g_array_unref(f->model.rows[i]);
        schema_unref(f->bound[i].schema);
    }
    return 0;
}

/* Applies a change to the model, and gives it to the batch as a transaction of its own if it fits
 * there or `must`. Returns whether it fits. */
static bool offer(struct fixture *f, int table, const struct row *old, const struct row *new,
                  bool must)
{
    g_autoptr(GString) before = row_from(old != NULL ? old->values : NULL, old ? COLUMNS : 0);
    g_autoptr(GString) after = row_from(new != NULL ? new->values : NULL, new ? COLUMNS : 0);
    struct change change = {.schema = f->bound[table].schema};

    change.op = old == NULL ? OP_INSERT : new == NULL ? OP_DELETE : OP_UPDATE;
    if (new != NULL)
        change.after = slice_of(after);
    /* A source may leave out the old row where the key stays. */
    if (old != NULL && (table == KEYLESS || new == NULL ||
                        strcmp(old->values[0], new->values[0]) != 0 || random_below(2))) {
        change.before = slice_of(before);
        change.before_is_whole = table == KEYLESS;
    }
    bool fits = apply(&f->model, &change);
    if (fits || must) {
        f->events++;
        batch_add(f->batch, &f->tables[table],
                  &(struct event){change, .offset = f->events, .trx = f->events}, false);
    }
    return fits;
}

static struct row random_row(int table, bool may_lack_values)
{
    static const char *const ids[] = {"1", "2", "3", "4"};
    static const char *const texts[] = {NULL, "", "a longer value"};
    struct row row = {{random_item(ids), random_item(texts), random_item(texts)}};

    if (table == KEYLESS)
        row.values[0] = ids[0];
    for (int i = 1; may_lack_values && i < COLUMNS; i++) {
        if (random_below(table == KEYED ? 3 : 20) == 0)
            row.values[i] = ABSENT;
    }
    return row;
}

static bool offer_random_change(struct fixture *f, bool must)
{
    int table = (int)random_below(TABLES);
    enum op op = random_below(OP_DELETE + 1);
    struct row old = random_row(table, false);
    struct row new = random_row(table, op == OP_UPDATE);

    if (op == OP_INSERT && f->model.rows[table]->len > 20)
        op = OP_DELETE;
    if (table == KEYED) {
        old.values[1] = old.values[2] = ABSENT;
        if (random_below(10) > 0)
            new.values[0] = old.values[0];
    }
    return offer(f, table, op != OP_INSERT ? &old : NULL, op != OP_DELETE ? &new : NULL, must);
}

static int flush(struct fixture *f)
{
    return batch_flush(f->batch, &f->worker, &f->failure, &f->error);
}

static int compare_rows(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct row));
}

static void assert_flush_matches_model(struct fixture *f)
{
    assert_ok(flush(f) == 0, &f->error);
    assert_int_equal(batch_size(f->batch), 0);
    for (int i = 0; i < TABLES; i++) {
        g_array_sort(f->netted.rows[i], compare_rows);
        g_array_sort(f->model.rows[i], compare_rows);
        assert_int_equal(f->netted.rows[i]->len, f->model.rows[i]->len);
        for (guint row = 0; row < f->model.rows[i]->len; row++)
            assert_int_equal(
                compare_rows(row_at(f->netted.rows[i], row), row_at(f->model.rows[i], row)), 0);
    }
}

TEST(any_history_nets_to_the_same_rows)
{
    struct fixture *f = *state;

    for (int round = 0; round < 1000; round++) {
        f->bound[KEYLESS].has_extra_columns = round % 10 == 0;
        for (unsigned left = random_below(40); left > 0; left--)
            offer_random_change(f, false);
        assert_flush_matches_model(f);
    }
    assert_true(f->netted.sets > 0 && f->netted.single_rows > 0);
    assert_int_equal(f->worker.report.rows, f->events);
}

TEST(netting_never_hides_a_change_that_does_not_fit)
{
    struct fixture *f = *state;

    for (int round = 0; round < 1000; round++) {
        for (unsigned left = random_below(8); left > 0; left--)
            offer_random_change(f, false);
        while (offer_random_change(f, true))
            continue;
        for (unsigned left = random_below(8); left > 0; left--)
            offer_random_change(f, true);
        assert_int_equal(flush(f), -1);
        assert_int_equal(f->error.class, ERROR_CONFLICT);
        assert_non_null(f->failure.table);
        batch_clear(f->batch);
        for (int i = 0; i < TABLES; i++) {
            g_array_unref(f->netted.rows[i]);
            f->netted.rows[i] = g_array_copy(f->model.rows[i]);
        }
    }
}

TEST(a_busy_row_costs_one_statement)
{
    struct fixture *f = *state;
    const struct row first = {{"1", "kept", "old"}};
    const struct row later = {{"1", ABSENT, "new"}};

    offer(f, KEYED, NULL, &first, true);
    for (int i = 0; i < 100; i++)
        offer(f, KEYED, &first, &later, true);
    assert_flush_matches_model(f);
    assert_int_equal(f->netted.sets, 1);
    assert_int_equal(f->netted.single_rows, 0);
}

TEST(an_update_stays_one_where_the_target_has_more_columns)
{
    struct fixture *f = *state;
    const struct row old = {{"1", "a", "b"}};

    f->bound[KEYLESS].has_extra_columns = true;
    offer(f, KEYLESS, NULL, &old, true);
    assert_flush_matches_model(f);
    offer(f, KEYLESS, &old, &(struct row){{"1", "a", "c"}}, true);
    assert_flush_matches_model(f);
    assert_int_equal(f->netted.single_rows, 1);
}

TEST(a_failed_row_is_named)
{
    struct fixture *f = *state;
    const struct row row = {{"7", "private", "private"}};

    offer(f, KEYED, NULL, &row, true);
    offer(f, KEYED, NULL, &row, true);
    assert_int_equal(flush(f), -1);
    assert_ptr_equal(f->failure.table, &f->tables[KEYED]);
    assert_int_equal(f->failure.trx, 2);
    assert_string_equal(f->error.message,
                        "cannot insert the row {\"id\":7} of public.keyed (offset 2): refused");
}

#define batch_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        batch_test(any_history_nets_to_the_same_rows),
        batch_test(netting_never_hides_a_change_that_does_not_fit),
        batch_test(a_busy_row_costs_one_statement),
        batch_test(an_update_stays_one_where_the_target_has_more_columns),
        batch_test(a_failed_row_is_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
