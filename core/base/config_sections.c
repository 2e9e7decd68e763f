/* A config that is made of sections. */
#include "core/base/config_parts.h"
#include "core/base/outline.h"
#include "core/base/words.h"

#include <string.h>

enum {
    MOST_SECTIONS = 200,
    MOST_KEYS = 200
};

static const struct config_key *find_kind(const struct config *config, const char *name,
                                          struct error *error)
{
    const struct config_key *kind = config_find_key(config->keys, name);
    g_autoptr(GPtrArray) known = g_ptr_array_new();

    if (kind != NULL)
        return kind;
    for (kind = config->keys; kind->name != NULL; kind++)
        g_ptr_array_add(known, (char *)kind->name);
    words_unknown("section", name, known, error);
    return NULL;
}

static int check_title(const struct config *config, const struct config_key *kind,
                       const char *title, struct error *error)
{
    bool is_named = kind->type == CONFIG_NAMED_SECTION;

    if (is_named != (*title != '\0')) {
        error_set(error, EINVAL, "[%s] %s name", kind->name, is_named ? "needs a" : "takes no");
        return error_hint(error, "write [%s%s]", kind->name, is_named ? " NAME" : "");
    }
    if (config->sections->len == MOST_SECTIONS) {
        error_set(error, EINVAL, "there are more than %d sections", MOST_SECTIONS);
        return error_hint(error, "write fewer");
    }
    for (guint i = 0; i < config->sections->len; i++) {
        const struct config *earlier = config->sections->pdata[i];
        if (&config->keys[earlier->kind] == kind &&
            (!is_named || g_ascii_strcasecmp(earlier->title, title) == 0)) {
            error_set(error, EINVAL, "there is a second [%s%s%s]", kind->name, is_named ? " " : "",
                      title);
            return error_hint(error, is_named ? "give it another name" : "keep only one");
        }
    }
    return 0;
}

static int take_header(struct config *config, const char *line, struct error *error)
{
    g_autofree char *header = config_bare_value(line);

    if (!g_str_has_suffix(header, "]")) {
        error_set(error, EINVAL, "this line starts with [ and does not end with ]");
        return error_hint(error, "put a section's header on a line of its own");
    }
    header[strlen(header) - 1] = '\0';

    char *inside = g_strstrip(header + 1);
    g_autofree char *name = g_strndup(inside, strcspn(inside, " \t"));
    const char *title = g_strchug(inside + strlen(name));
    const struct config_key *kind = find_kind(config, name, error);
    if (kind == NULL || check_title(config, kind, title, error) != 0)
        return -1;

    struct config *section = config_new(kind->keys);
    section->kind = (size_t)(kind - config->keys);
    section->title = g_strdup(*title != '\0' ? title : kind->name);
    section->given = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(config->sections, section);
    return 0;
}

static int take_pair(struct config *section, const struct outline_line *line, struct error *error)
{
    const char *equals = strchr(line->text->str, '=');
    guint place;

    if (equals == NULL || equals == line->text->str) {
        config_refuse_line(error);
        return error_hint(error, "indent a line that goes on with the value above it");
    }

    g_autofree char *name = g_strchomp(g_strndup(line->text->str, equals - line->text->str));
    g_autofree char *value = g_strstrip(g_strconcat(equals + 1, line->sequel->str, NULL));
    if (!g_ptr_array_find_with_equal_func(section->given, name, g_str_equal, &place)) {
        place = section->given->len;
        g_ptr_array_add(section->given, g_strdup(name));
    }
    if (place == MOST_KEYS) {
        error_set(error, EINVAL, "a section has more than %d keys", MOST_KEYS);
        return error_hint(error, "write fewer");
    }

    const struct config_key *key = section->keys ? config_find_key(section->keys, name) : NULL;
    if (line->sequel->len > 0 &&
        (key != NULL ? key->type != CONFIG_VERBATIM : section->keys == NULL)) {
        error_set(error, EINVAL, "the value of %s goes on in the next line", name);
        return error_hint(error, "indent that line no deeper than this one");
    }
    if (section->keys != NULL)
        return config_take_pair(section, name, value, error);
    g_hash_table_insert(section->values, section->given->pdata[place], g_steal_pointer(&value));
    return 0;
}

static int take_line(struct config *config, const struct outline_line *line, struct error *error)
{
    if (*line->text->str == '[')
        return take_header(config, line->text->str, error);
    if (config->sections->len == 0) {
        error_set(error, EINVAL, "a key comes before the first section");
        return error_hint(error, "start with a line such as [%s]", config->keys->name);
    }

    struct config *section = config->sections->pdata[config->sections->len - 1];
    return take_pair(section, line, error) == 0 ? 0 : error_wrap(error, "%s", section->title);
}

static int check_required(const struct config *section, struct error *error)
{
    for (const struct config_key *key = section->keys; key != NULL && key->name != NULL; key++) {
        if (key->required != NULL && !g_hash_table_contains(section->values, key->name)) {
            error_set(error, EINVAL, "%s has no %s", section->title, key->name);
            return error_hint(error, "add the line `%s = %s` to it", key->name, key->required);
        }
    }
    return 0;
}

int config_parse_sections(struct config *config, struct error *error)
{
    g_autoptr(GArray) lines = outline_split(config->source);

    config->sections = g_ptr_array_new_with_free_func((GDestroyNotify)config_unref);
    for (guint i = 0; i < lines->len; i++) {
        const struct outline_line *line = &g_array_index(lines, struct outline_line, i);
        if (take_line(config, line, error) != 0)
            return error_wrap(error, "config line %d", line->number);
    }
    for (guint i = 0; i < config->sections->len; i++) {
        if (check_required(config->sections->pdata[i], error) != 0)
            return -1;
    }
    return 0;
}

const GPtrArray *config_sections(const struct config *config)
{
    return config->sections;
}

size_t config_section_kind(const struct config *section)
{
    return section->kind;
}

const char *config_section_title(const struct config *section)
{
    return section->title;
}

const GPtrArray *config_section_keys(const struct config *section)
{
    return section->given;
}
