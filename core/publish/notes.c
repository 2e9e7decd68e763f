/* A note's value is hex numbers and then a position, with blanks between:
 *
 *     position          trx, stream, the part's offset and hash; internal_id
 *     table IDENTITY    log, trx, is_pending, has_published, destination; point
 *     topic NAME        count
 *     leaps             count
 *     rules             hash */
#include "core/publish/notes.h"

#include "core/apply/tables.h"
#include "core/publish/route.h"

#include <inttypes.h>
#include <xxhash.h>

#define POSITION_KEY "position"
#define LEAPS_KEY "leaps"
#define RULES_KEY "rules"
#define TABLE_PREFIX "table "
#define TOPIC_PREFIX "topic "

static int put(struct publication *publication, const char *key, const uint64_t *numbers,
               size_t count, const char *position, struct error *error)
{
    g_autoptr(GString) value = g_string_new(NULL);

    for (size_t i = 0; i < count; i++)
        g_string_append_printf(value, "%" PRIx64 " ", numbers[i]);
    g_string_append(value, position);
    return publication->ops->note(publication->publisher, key, value->str, error);
}

static int parse(const char *key, const char *value, uint64_t *numbers, size_t count,
                 char position[POSITION_SIZE], struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        char *end;
        numbers[i] = g_ascii_strtoull(value, &end, 16);
        if (end == value || *end != ' ') {
            error_set(error, EIO, "the record `%s` in the position topic is not an applier's", key);
            return error_hint(error, "choose another source_id, with `copy = replace`");
        }
        value = end + 1;
    }
    g_strlcpy(position, value, POSITION_SIZE);
    return 0;
}

/* Changes whenever a row's records would get another place or another key. */
static uint64_t destination_of(const struct publication *publication,
                               const struct copy_state *state)
{
    const struct config *config = publication->worker->job->config;
    g_autofree char *topic = route_name_topic(publication, state);
    g_autofree char *table = schema_identity(state->namespace, state->name);
    g_autofree char *all =
        g_strjoin(" ", topic, config_text(config, "format"), config_text(config, "schema_envelope"),
                  config_text(config, "partition_by"), table, NULL);

    return XXH3_64bits(all, strlen(all));
}

static char *key_of(const struct copy_state *state)
{
    g_autofree char *identity = schema_identity(state->source_namespace, state->source_name);

    return g_strconcat(TABLE_PREFIX, identity, NULL);
}

static int load_state(struct publication *publication, const char *key, const char *value,
                      GArray *states, struct error *error)
{
    struct copy_state state = {0};
    uint64_t numbers[5];

    if (parse(key, value, numbers, G_N_ELEMENTS(numbers), state.point, error) != 0)
        return -1;
    if (!schema_split_identity(key + strlen(TABLE_PREFIX), &state.source_namespace,
                               &state.source_name))
        return 0;

    struct applied_table *table =
        tables_get_named(publication->worker, state.source_namespace, state.source_name);
    bool stays = table->is_selected && destination_of(publication, &table->state) == numbers[4];
    state.namespace = g_strdup(table->state.namespace);
    state.name = g_strdup(stays ? table->state.name : "");
    state.log_id = numbers[0];
    state.trx = numbers[1];
    state.is_pending = numbers[2] != 0;
    g_array_append_val(states, state);
    if (!stays)
        return 0;

    struct route *route = route_of(publication, table, error);
    if (route == NULL)
        return -1;
    route->has_published = numbers[3] != 0;
    return 0;
}

static int load_count(struct publication *publication, const char *key, const char *value,
                      struct error *error)
{
    struct outlet_topic *outlet = route_outlet_named(publication, key + strlen(TOPIC_PREFIX));
    char nothing[POSITION_SIZE];
    int result = parse(key, value, &outlet->count, 1, nothing, error);

    outlet->noted_count = outlet->count;
    return result;
}

/* Returns 1 if there is one; 0; or -1. */
static int load_position(struct publication *publication, const char *value, struct error *error)
{
    struct apply_position *position = &publication->worker->report.position;
    uint64_t numbers[4] = {0, (uint64_t)g_random_int() << 32 | g_random_int()};

    if (value != NULL && parse(POSITION_KEY, value, numbers, G_N_ELEMENTS(numbers),
                               position->internal_id, error) != 0)
        return -1;
    position->row_number = 1;
    position->trx = numbers[0];
    publication->stream = numbers[1];
    publication->part = (struct part){numbers[2], (unsigned)numbers[3]};
    return value != NULL;
}

/* The keys are those that say which records a change gives, and in which topic. */
static uint64_t hash_rules(const struct config *config)
{
    static const char *const keys[] = {"tables", "exclude", "ops",      "ddl",   "rename", "where",
                                       "set",    "omit",    "announce", "topic", "format", "tag"};
    uint64_t hash = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const char *text = config_text(config, keys[i]) ?: "";
        hash = XXH3_64bits_withSeed(text, strlen(text), hash);
    }
    return hash;
}

void notes_leap(struct publication *publication)
{
    publication->leaps++;
    publication->has_leapt = true;
}

/* Other rules count as a leap, so that those which come back do not pass for the same run. */
static int load_leaps(struct publication *publication, GHashTable *notes, struct error *error)
{
    char nothing[POSITION_SIZE];
    uint64_t rules;

    publication->has_leapt = false;
    if (parse(LEAPS_KEY, g_hash_table_lookup(notes, LEAPS_KEY) ?: "0 ", &publication->leaps, 1,
              nothing, error) != 0 ||
        parse(RULES_KEY, g_hash_table_lookup(notes, RULES_KEY) ?: "0 ", &rules, 1, nothing,
              error) != 0)
        return -1;
    if (rules != hash_rules(publication->worker->job->config))
        notes_leap(publication);
    return 0;
}

static int put_leaps(struct publication *publication, struct error *error)
{
    uint64_t rules = hash_rules(publication->worker->job->config);

    publication->has_leapt = false;
    if (put(publication, LEAPS_KEY, &publication->leaps, 1, "", error) != 0)
        return -1;
    return put(publication, RULES_KEY, &rules, 1, "", error);
}

int notes_load(struct publication *publication, GArray *states, struct error *error)
{
    g_autoptr(GHashTable) notes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    GHashTableIter each;
    const char *key;
    const char *value;

    if (publication->ops->load(publication->publisher, notes, error) != 0)
        return -1;
    g_hash_table_iter_init(&each, notes);
    while (g_hash_table_iter_next(&each, (void **)&key, (void **)&value)) {
        if ((g_str_has_prefix(key, TABLE_PREFIX) &&
             load_state(publication, key, value, states, error) != 0) ||
            (g_str_has_prefix(key, TOPIC_PREFIX) &&
             load_count(publication, key, value, error) != 0))
            return -1;
    }
    if (load_leaps(publication, notes, error) != 0)
        return -1;
    return load_position(publication, g_hash_table_lookup(notes, POSITION_KEY), error);
}

int notes_put_state(struct publication *publication, const struct copy_state *state,
                    struct error *error)
{
    g_autofree char *key = key_of(state);
    const struct route *route = route_of(
        publication,
        tables_get_named(publication->worker, state->source_namespace, state->source_name), error);

    if (route == NULL)
        return -1;

    uint64_t numbers[] = {state->log_id, state->trx, state->is_pending || route->is_provisional,
                          route->has_published, destination_of(publication, state)};
    return put(publication, key, numbers, G_N_ELEMENTS(numbers), state->point, error);
}

int notes_drop_state(struct publication *publication, const struct copy_state *state,
                     struct error *error)
{
    g_autofree char *key = key_of(state);

    return publication->ops->note(publication->publisher, key, NULL, error);
}

int notes_change_state(struct publication *publication, struct applied_table *table,
                       const struct copy_state *state, struct error *error)
{
    table_take_state(table, state);
    return notes_put_state(publication, &table->state, error);
}

int notes_commit(struct publication *publication, const struct apply_position *position,
                 struct error *error)
{
    uint64_t numbers[] = {position->trx, publication->stream, publication->part.next_offset,
                          publication->part.position_hash};
    GHashTableIter each;
    struct outlet_topic *outlet;

    publication->may_lag = false;
    g_hash_table_iter_init(&each, publication->outlets);
    while (g_hash_table_iter_next(&each, NULL, (void **)&outlet)) {
        if (outlet->count == outlet->noted_count)
            continue;

        g_autofree char *key = g_strconcat(TOPIC_PREFIX, outlet->name, NULL);
        if (put(publication, key, &outlet->count, 1, "", error) != 0)
            return -1;
        outlet->noted_count = outlet->count;
        publication->may_lag = true;
    }
    if ((publication->has_leapt && put_leaps(publication, error) != 0) ||
        put(publication, POSITION_KEY, numbers, G_N_ELEMENTS(numbers), position->internal_id,
            error) != 0)
        return -1;
    return publication->ops->commit(publication->publisher, error);
}

int notes_commit_if_old(struct publication *publication, struct error *error)
{
    if (publication->ops->time_used(publication->publisher) < TIME_TO_SPLIT)
        return 0;
    return notes_commit(publication, &publication->worker->report.position, error);
}
