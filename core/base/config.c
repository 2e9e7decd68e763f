#include "core/base/config.h"

#include "core/base/config_parts.h"
#include "core/base/words.h"

#include <ini.h>
#include <string.h>

struct parse {
    struct config *config;
    struct error *error;
};

/* inih's defaults cut long lines and values at " ;", and join indented keys, all silently. */
__attribute__((constructor)) static void set_up_inih(void)
{
    ini_use_stack = false;
    ini_allow_realloc = true;
    ini_max_line = CONFIG_MAX_BYTES + 3;
    ini_allow_inline_comments = false;
    ini_allow_multiline = false;
    ini_stop_on_first_error = true;
}

const struct config_key *config_find_key(const struct config_key *keys, const char *name)
{
    for (; keys->name != NULL; keys++) {
        if (g_ascii_strcasecmp(keys->name, name) == 0)
            return keys;
    }
    return NULL;
}

/* Also takes off the no-break spaces that come with pasted text. The caller frees the result. */
static char *trim(const char *text, const char *end)
{
    while (text < end && g_unichar_isspace(g_utf8_get_char(text)))
        text = g_utf8_next_char(text);
    while (text < end && g_unichar_isspace(g_utf8_get_char(g_utf8_prev_char(end))))
        end = g_utf8_prev_char(end);
    return g_strndup(text, (gsize)(end - text));
}

static char *trim_all(const char *text)
{
    return trim(text, text + strlen(text));
}

char *config_bare_value(const char *written)
{
    const char *end = written;

    while (*end != '\0' && !(end > written && g_ascii_isspace(end[-1]) && strchr(";#", *end)))
        end++;

    g_autofree char *value = trim(written, end);
    size_t length = strlen(value);
    bool is_quoted = length > 2 && strchr("\"'", *value) != NULL && value[length - 1] == *value;
    return is_quoted ? g_strndup(value + 1, length - 2) : g_steal_pointer(&value);
}

/* What is between the items of a key that has several, else NULL. */
static const char *separator_of(const struct config_key *key)
{
    if (key->type == CONFIG_LINES)
        return "\n";
    return key->type == CONFIG_LIST ? "," : NULL;
}

/* A table's name may hold anything, so a list of them is taken as it stands. */
static char *value_of(const struct config_key *key, const char *written)
{
    if (key->type == CONFIG_VERBATIM || (separator_of(key) != NULL && key->choices == NULL))
        return g_strdup(written);

    g_autofree char *value = config_bare_value(written);
    return key->choices != NULL ? g_ascii_strdown(value, -1) : g_steal_pointer(&value);
}

/* inih knows only LF and CRLF. */
static int parse_ini(const char *text, ini_handler handler, void *data)
{
    g_autofree char *lines = g_strdup(text);

    for (char *at = lines; (at = strchr(at, '\r')) != NULL; at++)
        *at = at[1] == '\n' ? ' ' : '\n';
    return ini_parse_string(lines, handler, data);
}

static GStrv split_list(const struct config_key *key, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text != NULL ? text : "", separator_of(key), -1);
    g_autoptr(GStrvBuilder) items = g_strv_builder_new();

    for (char **part = parts; *part != NULL; part++) {
        g_autofree char *item = trim_all(*part);
        if (*item != '\0')
            g_strv_builder_add(items, item);
    }
    return g_strv_builder_end(items);
}

static int check_choice(const struct config_key *key, const char *value, struct error *error)
{
    g_auto(GStrv) choices = g_strsplit(key->choices, " ", -1);
    g_autoptr(GPtrArray) known = g_ptr_array_new();

    for (char **choice = choices; *choice != NULL; choice++) {
        if (strcmp(*choice, value) == 0)
            return 0;
        g_ptr_array_add(known, *choice);
    }
    return words_unknown("value", value, known, error);
}

static int check_value(const struct config_key *key, const char *value, struct error *error)
{
    uint64_t number;

    if (key->type == CONFIG_SIZE)
        return words_to_size(value, &number, error);
    if (key->type == CONFIG_DURATION)
        return words_to_duration(value, &number, error);
    if (key->type == CONFIG_CHOICE)
        return check_choice(key, value, error);
    if (key->type != CONFIG_LIST)
        return 0;

    g_auto(GStrv) items = split_list(key, value);
    for (char **item = items; key->choices != NULL && *item != NULL; item++) {
        if (check_choice(key, *item, error) != 0)
            return -1;
    }
    return 0;
}

static int refuse_key(const struct config_key *keys, const char *name, struct error *error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();

    for (; keys->name != NULL; keys++)
        g_ptr_array_add(known, (char *)keys->name);
    /* What follows a blank may be a password whose = was forgotten. */
    g_autofree char *word = g_strndup(name, strcspn(name, " \t"));
    words_unknown("key", word, known, error);
    if (strlen(word) < strlen(name))
        error_hint(error, "a key is one word, with = after it");
    return -1;
}

int config_take_pair(struct config *config, const char *name, const char *written,
                     struct error *error)
{
    const struct config_key *key = config_find_key(config->keys, name);

    if (key == NULL)
        return refuse_key(config->keys, name, error);
    if (*written == '\0') {
        error_set(error, EINVAL, "%s has no value", key->name);
        return error_hint(error, "give it one, or remove the line");
    }

    g_autofree char *value = value_of(key, written);
    if (check_value(key, value, error) != 0)
        return error_wrap(error, "%s", key->name);

    /* Of other keys the last counts, so that `>>` changes a setting. */
    const char *earlier = g_hash_table_lookup(config->values, key->name);
    g_hash_table_insert(config->values, (char *)key->name,
                        separator_of(key) != NULL && earlier != NULL
                            ? g_strconcat(earlier, separator_of(key), value, NULL)
                            : g_steal_pointer(&value));
    return 0;
}

static int on_pair(void *data, const char *section, const char *name, const char *value)
{
    struct parse *parse = data;
    g_autofree char *bare_name = trim_all(name);

    if (*section == '\0')
        return config_take_pair(parse->config, bare_name, value, parse->error) == 0;
    error_set(parse->error, EINVAL, "this file has no sections, but a key follows [%s]", section);
    error_hint(parse->error, "remove the line [%s]", section);
    return false;
}

int config_refuse_line(struct error *error)
{
    error_set(error, EINVAL, "this is not `key = value`");
    return error_hint(error, "write one key and its value a line; a comment starts with # or ;");
}

static int parse_into(struct config *config, struct error *error)
{
    struct parse parse = {config, error};

    if (!g_utf8_validate(config->source, -1, NULL)) {
        error_set(error, EINVAL, "config is not UTF-8 text");
        return error_hint(error, "save it as UTF-8");
    }
    if (config->keys->type >= CONFIG_SECTION)
        return config_parse_sections(config, error);
    error->code = 0;
    int line = parse_ini(config->source, on_pair, &parse);
    if (line != 0 && error->code == 0)
        config_refuse_line(error);
    if (line != 0)
        return error_wrap(error, "config line %d", line);

    for (const struct config_key *key = config->keys; key->name != NULL; key++) {
        if (key->required != NULL && !g_hash_table_contains(config->values, key->name)) {
            error_set(error, EINVAL, "config has no %s", key->name);
            return error_hint(error, "echo '%s = %s' >> config", key->name, key->required);
        }
    }
    return 0;
}

struct config *config_new(const struct config_key *keys)
{
    struct config *config = g_atomic_rc_box_new0(struct config);

    config->keys = keys;
    config->values = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    return config;
}

struct config *config_parse(const char *text, const struct config_key *keys, struct error *error)
{
    struct config *config = config_new(keys);

    config->source = g_strdup(text);
    if (parse_into(config, error) == 0)
        return config;
    config_unref(config);
    return NULL;
}

struct config *config_ref(struct config *config)
{
    return config != NULL ? g_atomic_rc_box_acquire(config) : NULL;
}

static void clear(void *data)
{
    struct config *config = data;

    g_free(config->source);
    g_hash_table_unref(config->values);
    g_clear_pointer(&config->sections, g_ptr_array_unref);
    g_clear_pointer(&config->given, g_ptr_array_unref);
    g_free(config->title);
}

void config_unref(struct config *config)
{
    if (config != NULL)
        g_atomic_rc_box_release_full(config, clear);
}

void config_vouch_for(struct config *config)
{
    g_atomic_int_set(&config->is_vouched_for, TRUE);
}

gboolean config_is_vouched_for(const struct config *config)
{
    return g_atomic_int_get(&config->is_vouched_for);
}

const char *config_source(const struct config *config)
{
    return config->source;
}

const char *config_text(const struct config *config, const char *key)
{
    const char *value = g_hash_table_lookup(config->values, key);

    return value != NULL ? value : config_find_key(config->keys, key)->fallback;
}

gboolean config_has(const struct config *config, const char *key)
{
    return g_hash_table_contains(config->values, key);
}

gboolean config_is(const struct config *config, const char *key, const char *choice)
{
    return g_strcmp0(config_text(config, key), choice) == 0;
}

uint64_t config_number(const struct config *config, const char *key)
{
    const char *text = config_text(config, key);
    struct error checked_when_parsed;
    uint64_t number = 0;

    if (text != NULL && config_find_key(config->keys, key)->type == CONFIG_SIZE)
        words_to_size(text, &number, &checked_when_parsed);
    else if (text != NULL)
        words_to_duration(text, &number, &checked_when_parsed);
    return number;
}

GStrv config_list(const struct config *config, const char *key)
{
    return split_list(config_find_key(config->keys, key), config_text(config, key));
}

struct peek {
    const char *key;
    char *value;
};

static int on_peeked_pair(void *data, const char *section G_GNUC_UNUSED, const char *name,
                          const char *value)
{
    struct peek *peek = data;
    g_autofree char *bare_name = trim_all(name);

    if (g_ascii_strcasecmp(bare_name, peek->key) == 0) {
        g_free(peek->value);
        peek->value = config_bare_value(value);
    }
    return 1;
}

char *config_peek(const char *text, const char *key)
{
    struct peek peek = {key, NULL};
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_auto(GStrv) lines = g_strsplit_set(valid, "\r\n", -1);

    for (char **line = lines; *line != NULL; line++)
        ini_parse_string(*line, on_peeked_pair, &peek);
    return peek.value;
}
