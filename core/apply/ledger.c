#include "core/apply/ledger.h"

#include <inttypes.h>

struct ledger {
    const struct target_ops *ops;
    struct target *target;
    char *source_id;      /* as a literal */
    char *position_table; /* quoted */
    char *copy_table;
    const char *trail; /* of the open transaction's latest mark */
};

/* In place of a point. */
#define PENDING "pending"

void copy_state_clear(void *data)
{
    struct copy_state *state = data;

    g_free(state->namespace);
    g_free(state->name);
    g_free(state->source_namespace);
    g_free(state->source_name);
    schema_unref(state->schema);
    g_free(state->debt);
}

static char *literal(const struct ledger *ledger, const char *text)
{
    GString *sql = g_string_new(NULL);

    ledger->ops->put_text(ledger->target, text, sql);
    return g_string_free(sql, FALSE);
}

static char *table_name(const struct ledger *ledger, const char *namespace, const char *name)
{
    GString *sql = g_string_new(NULL);

    ledger->ops->put_table(ledger->target, namespace, name, sql);
    return g_string_free(sql, FALSE);
}

struct ledger *ledger_new(const struct target_ops *ops, struct target *target,
                          const char *namespace, const char *source_id)
{
    struct ledger *ledger = g_new(struct ledger, 1);

    *ledger = (struct ledger){.ops = ops, .target = target};
    ledger->source_id = literal(ledger, source_id);
    ledger->position_table = table_name(ledger, namespace, POSITION_TABLE);
    ledger->copy_table = table_name(ledger, namespace, COPY_STATE_TABLE);
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    g_free(ledger->source_id);
    g_free(ledger->position_table);
    g_free(ledger->copy_table);
    g_free(ledger);
}

static int fail_as_overtaken(struct error *error)
{
    error_set(error, EAGAIN, "the target's position has been moved by another");
    error->class = ERROR_RETRY;
    return -1;
}

G_GNUC_PRINTF(4, 5)
static int run(struct ledger *ledger, struct sql_result *result, struct error *error,
               const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *sql = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (ledger->ops->run(ledger->target, sql, result, error) == 0)
        return 0;
    if (error->code == EEXIST)
        return fail_as_overtaken(error);
    if (error->class == ERROR_CONFLICT)
        error->class = ERROR_FATAL;
    return error_wrap(error, "cannot use the position table %s", ledger->position_table);
}

/* `log_id` is followed by a colon and the source's schema in base64, if that is known; by `!` and
 * the debt, if any; and by a blank and the identity of the source's table, if that has another
 * name. */
static char *origin_of(const struct copy_state *state)
{
    GString *origin = g_string_new(NULL);

    g_string_printf(origin, "%016" PRIx64, state->log_id);
    if (state->schema != NULL) {
        const GString *encoded = state->schema->encoded;
        g_autofree char *text = g_base64_encode((const guchar *)encoded->str, encoded->len);
        g_string_append_printf(origin, ":%s", text);
    }
    if (state->debt != NULL)
        g_string_append_printf(origin, "!%s", state->debt);
    if (strcmp(state->namespace, state->source_namespace) != 0 ||
        strcmp(state->name, state->source_name) != 0) {
        g_autofree char *identity = schema_identity(state->source_namespace, state->source_name);
        g_string_append_printf(origin, " %s", identity);
    }
    return g_string_free(origin, FALSE);
}

static struct copy_state parse_state(char **row)
{
    struct copy_state state = {g_strdup(row[0]), g_strdup(row[1]),
                               .trx = g_ascii_strtoull(row[3], NULL, 10),
                               .is_pending = strcmp(row[4], PENDING) == 0};
    char *identity = strchr(row[2], ' ');
    char *rest;

    if (identity == NULL ||
        !schema_split_identity(identity + 1, &state.source_namespace, &state.source_name)) {
        state.source_namespace = g_strdup(state.namespace);
        state.source_name = g_strdup(state.name);
    }
    state.log_id = g_ascii_strtoull(row[2], &rest, 16);
    if (*rest == ':') {
        g_autofree char *text = g_strndup(rest + 1, strcspn(rest + 1, "! "));
        struct slice encoded;
        g_autofree char *bytes = (char *)g_base64_decode(text, &encoded.length);
        encoded.data = bytes;
        state.schema = schema_decode(encoded);
    }
    rest += strcspn(rest, "! ");
    if (*rest == '!')
        state.debt = g_strndup(rest + 1, strcspn(rest + 1, " "));
    g_strlcpy(state.point, state.is_pending ? "" : row[4], sizeof state.point);
    return state;
}

/* The lock waits for a killed predecessor, whose COMMIT may still land. */
int ledger_load(struct ledger *ledger, struct apply_position *position, GArray *states,
                struct error *error)
{
    const struct sql_words *words = &ledger->ops->words;
    g_autoptr(GPtrArray) found = sql_rows_new();
    g_autoptr(GPtrArray) copies = sql_rows_new();

    if (run(ledger, &(struct sql_result){.rows = found}, error,
            "%s SELECT thread_id, trx_id, internal_id FROM %s WHERE source_id = %s %s",
            words->begin, ledger->position_table, ledger->source_id, words->lock_rows) != 0 ||
        run(ledger, &(struct sql_result){.rows = copies}, error,
            "SELECT table_schema, table_name, log_id, trx_id, internal_id FROM %s"
            " WHERE source_id = %s",
            ledger->copy_table, ledger->source_id) != 0 ||
        ledger->ops->rollback(ledger->target, error) != 0)
        return -1;
    if (found->len == 0)
        return 0;

    char **row = found->pdata[0];
    position->row_number = g_ascii_strtoull(row[0], NULL, 10);
    position->trx = (uint64_t)MAX(g_ascii_strtoll(row[1], NULL, 10), 0);
    g_strlcpy(position->internal_id, row[2], sizeof position->internal_id);
    for (guint i = 0; i < copies->len; i++) {
        struct copy_state state = parse_state(copies->pdata[i]);
        g_array_append_val(states, state);
    }
    return 1;
}

static char *internal_id_of(const struct ledger *ledger, const struct apply_position *position)
{
    return position->internal_id[0] != '\0' ? literal(ledger, position->internal_id)
                                            : g_strdup("NULL");
}

int ledger_begin_turn(struct ledger *ledger, struct error *error)
{
    const struct sql_words *words = &ledger->ops->words;

    ledger->trail = NULL;
    return run(ledger, NULL, error, "%s %s", words->begin, words->start_turn);
}

int ledger_commit_within_turn(struct ledger *ledger, struct error *error)
{
    return run(ledger, NULL, error, "COMMIT");
}

int ledger_commit_turn(struct ledger *ledger, struct error *error)
{
    return run(ledger, NULL, error, "COMMIT; %s", ledger->ops->words.end_turn);
}

int ledger_create(struct ledger *ledger, struct apply_position *position, struct error *error)
{
    g_autofree char *internal_id = internal_id_of(ledger, position);
    g_autoptr(GPtrArray) next = sql_rows_new();

    if (ledger_begin_turn(ledger, error) != 0 ||
        run(ledger, &(struct sql_result){.rows = next}, error,
            "SELECT coalesce(max(thread_id), 0) + 1 FROM %s", ledger->position_table) != 0)
        return -1;
    position->row_number = g_ascii_strtoull(*(char **)next->pdata[0], NULL, 10);
    if (run(ledger, NULL, error,
            "INSERT INTO %s (thread_id, source_id, trx_id, internal_id)"
            " VALUES (%" PRIu64 ", %s, %" PRIu64 ", %s);"
            " DELETE FROM %s WHERE source_id = %s",
            ledger->position_table, position->row_number, ledger->source_id, position->trx,
            internal_id, ledger->copy_table, ledger->source_id) != 0)
        return -1;
    return ledger_commit_turn(ledger, error);
}

int ledger_begin(struct ledger *ledger, uint64_t expected, struct error *error)
{
    struct sql_result result = {0};

    ledger->trail = NULL;
    if (run(ledger, &result, error,
            "%s UPDATE %s SET trx_id = trx_id WHERE source_id = %s AND trx_id %s %" PRIu64,
            ledger->ops->words.begin, ledger->position_table, ledger->source_id,
            expected > 0 ? "=" : "<=", expected) != 0)
        return -1;
    return result.affected == 1 ? 0 : fail_as_overtaken(error);
}

/* Deferred constraints act at the COMMIT, so its failure keeps its class. */
int ledger_commit(struct ledger *ledger, const struct apply_position *position, struct error *error)
{
    g_autofree char *internal_id = internal_id_of(ledger, position);
    g_autofree char *sql = g_strdup_printf(
        "UPDATE %s SET trx_id = %" PRIu64 ", internal_id = %s WHERE source_id = %s; COMMIT",
        ledger->position_table, position->trx, internal_id, ledger->source_id);

    return ledger->ops->run(ledger->target, sql, NULL, error);
}

static char *table_condition(const struct ledger *ledger, const char *namespace, const char *name)
{
    g_autofree char *namespace_literal = literal(ledger, namespace);
    g_autofree char *name_literal = literal(ledger, name);

    return g_strdup_printf("table_schema = %s AND table_name = %s", namespace_literal,
                           name_literal);
}

static int delete_state(struct ledger *ledger, const struct copy_state *state, struct error *error)
{
    g_autofree char *table = table_condition(ledger, state->namespace, state->name);
    g_autofree char *origin = origin_of(state);
    g_autofree char *origin_literal = literal(ledger, origin);
    g_autofree char *point = literal(ledger, state->is_pending ? PENDING : state->point);
    struct sql_result result = {0};

    if (run(ledger, &result, error,
            "DELETE FROM %s WHERE source_id = %s AND %s AND log_id = %s AND trx_id = %" PRIu64
            " AND internal_id = %s",
            ledger->copy_table, ledger->source_id, table, origin_literal, state->trx, point) != 0)
        return -1;
    return result.affected == 1 ? 0 : fail_as_overtaken(error);
}

static int insert_state(struct ledger *ledger, const struct copy_state *state, struct error *error)
{
    g_autofree char *namespace = literal(ledger, state->namespace);
    g_autofree char *name = literal(ledger, state->name);
    g_autofree char *origin = origin_of(state);
    g_autofree char *origin_literal = literal(ledger, origin);
    g_autofree char *point = literal(ledger, state->is_pending ? PENDING : state->point);

    return run(ledger, NULL, error,
               "INSERT INTO %s (source_id, table_schema, table_name, log_id, trx_id, internal_id)"
               " VALUES (%s, %s, %s, %s, %" PRIu64 ", %s)",
               ledger->copy_table, ledger->source_id, namespace, name, origin_literal, state->trx,
               point);
}

int ledger_set_state(struct ledger *ledger, const struct copy_state *old,
                     const struct copy_state *state, struct error *error)
{
    if (old != NULL && delete_state(ledger, old, error) != 0)
        return -1;
    return state != NULL ? insert_state(ledger, state, error) : 0;
}

int ledger_begin_aside(struct ledger *ledger, const struct copy_state *state, struct error *error)
{
    ledger->trail = NULL;
    if (run(ledger, NULL, error, "%s", ledger->ops->words.begin) != 0)
        return -1;
    return ledger_set_state(ledger, state, state, error);
}

int ledger_mark(struct ledger *ledger, const char *trail, struct error *error)
{
    if (ledger->ops->mark == NULL || ledger->trail == trail)
        return 0;
    ledger->trail = trail;
    return ledger->ops->mark(ledger->target, trail, error);
}

static int find_others(struct ledger *ledger, const struct schema *table, GPtrArray *others,
                       struct error *error)
{
    g_autofree char *condition = table_condition(ledger, table->namespace, table->name);

    return run(ledger, &(struct sql_result){.rows = others}, error,
               "SELECT source_id FROM %s JOIN %s USING (source_id) WHERE %s AND source_id <> %s",
               ledger->copy_table, ledger->position_table, condition, ledger->source_id);
}

int ledger_is_shared(struct ledger *ledger, const struct schema *table, struct error *error)
{
    g_autoptr(GPtrArray) others = sql_rows_new();

    return find_others(ledger, table, others, error) == 0 ? others->len > 0 : -1;
}

int ledger_check_unshared(struct ledger *ledger, const char *deed, const struct schema *table,
                          struct error *error)
{
    g_autoptr(GPtrArray) others = sql_rows_new();

    if (find_others(ledger, table, others, error) != 0)
        return -1;
    if (others->len == 0)
        return 0;

    const char *other = *(char **)others->pdata[0];
    g_autofree char *other_literal = literal(ledger, other);
    error_set(error, EBUSY, "%s %s would erase the rows of source_id %s, which also writes to it",
              deed, table->label, other);
    error_hint(error,
               "give each applier a `tag`; or if that one is gone for good: DELETE FROM %s "
               "WHERE source_id = %s;",
               ledger->position_table, other_literal);
    error->class = ERROR_CONFLICT;
    return -1;
}

int ledger_forget_other_writers(struct ledger *ledger, const struct schema *table,
                                struct error *error)
{
    g_autofree char *condition = table_condition(ledger, table->namespace, table->name);

    return run(ledger, NULL, error, "DELETE FROM %s WHERE %s AND source_id <> %s",
               ledger->copy_table, condition, ledger->source_id);
}
