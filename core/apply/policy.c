#include "core/apply/policy.h"

#include "core/base/words.h"
#include "core/model/row.h"
#include "core/rules/normal.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    APPLIED_SLOTS = 1 << 17,
    USUAL_ROW = 64 << 10
};

static int refuse_form(const char *text, struct error *error)
{
    error_set(error, EINVAL, "`on_conflict = %.200s` is no policy", text);
    return error_hint(error, "use stop, overwrite, ignore, or newer with one column, as in "
                             "`newer updated_at`");
}

static int take_column(struct policy *policy, const char *text, const char *rest,
                       struct error *error)
{
    size_t length = strlen(rest);
    bool is_quoted = length > 2 && strchr("\"`", rest[0]) != NULL && rest[length - 1] == rest[0];

    if (length == 0 || (!is_quoted && strpbrk(rest, " \t,") != NULL))
        return refuse_form(text, error);
    policy->column = is_quoted ? g_strndup(rest + 1, length - 2) : g_strdup(rest);
    policy->applied = g_new0(uint64_t, APPLIED_SLOTS);
    return 0;
}

int policy_parse(struct policy *policy, const char *text, struct error *error)
{
    static const char *const names[] = {"stop", "overwrite", "ignore", "newer"};
    g_autofree char *word = g_strndup(text, strcspn(text, " \t"));
    const char *rest = text + strlen(word);

    *policy = (struct policy){.scratch = {g_string_new(NULL), g_string_new(NULL)}};
    rest += strspn(rest, " \t");
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (g_ascii_strcasecmp(word, names[i]) != 0)
            continue;
        policy->kind = (enum policy_kind)i;
        if (policy->kind == POLICY_NEWER)
            return take_column(policy, text, rest, error);
        if (*rest == '\0')
            return 0;
    }
    return refuse_form(text, error);
}

void policy_clear(struct policy *policy)
{
    g_free(policy->column);
    g_free(policy->applied);
    g_string_free(policy->scratch[0], TRUE);
    g_string_free(policy->scratch[1], TRUE);
}

/* By the source's name, as in a rule; or else by the target's. -1 if there is none. */
static int find_version(const struct policy *policy, const struct schema *schema)
{
    for (guint i = 0; i < schema->columns->len; i++) {
        if (g_strcmp0(schema_column(schema, i)->source_name, policy->column) == 0)
            return (int)i;
    }
    return schema_find_column(schema, policy->column);
}

static int check_version(const struct policy *policy, const struct schema *schema,
                         struct error *error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    int place = find_version(policy, schema);

    for (guint i = 0; i < schema->columns->len; i++)
        g_ptr_array_add(names, schema_column(schema, i)->name);
    if (place < 0)
        return words_unknown("column", policy->column, names, error);

    const struct column *column = schema_column(schema, (size_t)place);
    if (column->key_rank == 0 && column->array_delimiter == 0 && column->type != TYPE_JSON)
        return 0;
    error_set(error, EINVAL, "%s cannot tell which of two rows is newer", column->name);
    return error_hint(error, "name a time or a number outside the key that grows with each update");
}

int policy_check(const struct policy *policy, const struct schema *schema, struct error *error)
{
    if (policy->kind != POLICY_NEWER || !schema->has_key ||
        check_version(policy, schema, error) == 0)
        return 0;
    error->class = ERROR_CONFLICT;
    return error_wrap(error, "`on_conflict = newer %s`", policy->column);
}

/* Null is the oldest. A value that was not sent counts as equal. */
static int compare_versions(const struct schema *schema, size_t place, struct slice a,
                            struct slice b)
{
    struct value one = row_value_at(a, place);
    struct value other = row_value_at(b, place);

    if (one.kind == VALUE_ABSENT || other.kind == VALUE_ABSENT)
        return 0;
    if (one.kind == VALUE_NULL || other.kind == VALUE_NULL)
        return (one.kind != VALUE_NULL) - (other.kind != VALUE_NULL);
    return normal_compare(schema_column(schema, place), one.text, other.text);
}

static int compare_values(struct policy *policy, const struct column *column, struct value a,
                          struct value b)
{
    GString **normal = policy->scratch;

    bytes_reset(&normal[0], USUAL_ROW);
    bytes_reset(&normal[1], USUAL_ROW);
    normal_put(column, a, normal[0]);
    normal_put(column, b, normal[1]);

    int order = memcmp(normal[0]->str, normal[1]->str, MIN(normal[0]->len, normal[1]->len));
    return order != 0 ? order
                      : (normal[0]->len > normal[1]->len) - (normal[0]->len < normal[1]->len);
}

/* An order that is the same on every node, whatever its engine and the order of its columns: of
 * those that differ, the first by name decides. */
static int compare_contents(struct policy *policy, const struct schema *schema, struct slice a,
                            struct slice b)
{
    struct reader ones = reader_of(a);
    struct reader others = reader_of(b);
    const char *deciding = NULL;
    int result = 0;

    for (guint i = 0; i < schema->columns->len; i++) {
        const struct column *column = schema_column(schema, i);
        struct value one = row_next(&ones);
        struct value other = row_next(&others);
        if (one.kind == VALUE_ABSENT || other.kind == VALUE_ABSENT ||
            (deciding != NULL && strcmp(column->name, deciding) > 0))
            continue;

        int order = compare_values(policy, column, one, other);
        if (order != 0) {
            deciding = column->name;
            result = order;
        }
    }
    return result;
}

static uint64_t hash_row(struct policy *policy, const struct schema *schema, struct slice row)
{
    struct reader values = reader_of(row);
    GString **normal = policy->scratch;

    bytes_reset(normal, USUAL_ROW);
    for (guint i = 0; i < schema->columns->len; i++)
        normal_put(schema_column(schema, i), row_next(&values), *normal);
    return XXH3_64bits_withSeed((*normal)->str, (*normal)->len, schema->table_id);
}

void policy_note_applied(struct policy *policy, const struct schema *schema, struct slice row)
{
    if (policy->applied == NULL)
        return;

    uint64_t hash = hash_row(policy, schema, row);
    policy->applied[hash % APPLIED_SLOTS] = hash;
}

/* Whether the target's row is the one that the source has changed, so that nobody else has. */
static bool follows_from(struct policy *policy, const struct change *change, struct slice row)
{
    if (change->before_is_whole)
        return compare_contents(policy, change->schema, change->before, row) == 0;

    uint64_t hash = hash_row(policy, change->schema, row);
    return policy->applied[hash % APPLIED_SLOTS] == hash;
}

/* In a ring, the source has kept even a change that sets the version back, and so must we. */
static bool is_older(struct policy *policy, const struct change *change, struct slice row,
                     bool is_in_ring)
{
    const struct schema *schema = change->schema;
    int order =
        compare_versions(schema, (size_t)find_version(policy, schema), change_latest(change), row);

    if (order > 0)
        return false;
    if (change->op == OP_DELETE)
        return order < 0 || (change->before_is_whole && !follows_from(policy, change, row));
    if (change->op == OP_UPDATE && (order == 0 || (is_in_ring && change->before_is_whole)) &&
        follows_from(policy, change, row))
        return false;
    return order < 0 || compare_contents(policy, schema, change->after, row) < 0;
}

/* A delete and an update that cross must end the same way on both nodes. With old rows the delete
 * can be seen to be older, and the update wins. Without them the delete has to. */
static struct verdict judge_by_age(struct policy *policy, const struct change *change,
                                   struct slice row, bool is_in_ring)
{
    if (row.data == NULL)
        return (struct verdict){CONFLICT_MISSING, change->op == OP_UPDATE && change->before_is_whole
                                                      ? ACTION_APPLY
                                                      : ACTION_IGNORE};

    bool loses = change->schema->has_key && is_older(policy, change, row, is_in_ring);
    return (struct verdict){change->op == OP_INSERT ? CONFLICT_EXISTS
                            : loses                 ? CONFLICT_OLDER
                                                    : CONFLICT_NONE,
                            loses ? ACTION_IGNORE : ACTION_APPLY};
}

struct verdict policy_judge(struct policy *policy, const struct change *change, struct slice row,
                            bool is_in_ring)
{
    static const struct verdict none = {CONFLICT_NONE, ACTION_APPLY};
    enum conflict conflict = row.data != NULL ? CONFLICT_EXISTS : CONFLICT_MISSING;

    if (change->op == OP_INSERT && (row.data == NULL || !change->schema->has_key))
        return none;
    if (policy->kind == POLICY_NEWER)
        return judge_by_age(policy, change, row, is_in_ring);
    if (change->op != OP_INSERT && row.data != NULL)
        return none;
    if (policy->kind == POLICY_STOP)
        return (struct verdict){conflict, ACTION_STOP};
    return (struct verdict){conflict, policy->kind == POLICY_OVERWRITE && change->op != OP_DELETE
                                          ? ACTION_APPLY
                                          : ACTION_IGNORE};
}
