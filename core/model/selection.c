#include "core/model/selection.h"

#include "core/base/words.h"
#include "core/model/schema.h"

#include <string.h>

struct selection {
    GStrv included;
    GStrv excluded;
};

struct selection *selection_new(const struct config *config)
{
    struct selection *selection = g_new(struct selection, 1);

    selection->included = config_list(config, "tables");
    selection->excluded = config_list(config, "exclude");
    return selection;
}

void selection_free(struct selection *selection)
{
    if (selection == NULL)
        return;
    g_strfreev(selection->included);
    g_strfreev(selection->excluded);
    g_free(selection);
}

void selection_confine(struct selection *selection, const char *namespace)
{
    for (char **glob = selection->included; namespace != NULL && *glob != NULL; glob++) {
        g_autofree char *bare = *glob;
        *glob =
            strchr(bare, '.') == NULL ? g_strconcat(namespace, ".", bare, NULL) : g_strdup(bare);
    }
}

static bool glob_matches(const char *glob, const char *label)
{
    const char *subject = strchr(glob, '.') != NULL ? label : strchr(label, '.') + 1;

    if (strpbrk(glob, "*?") == NULL)
        return strcmp(glob, subject) == 0;
    return g_pattern_match_simple(glob, subject);
}

static bool any_matches(char **globs, const char *namespace, const char *name)
{
    g_autofree char *label = g_strconcat(namespace, ".", name, NULL);

    for (; *globs != NULL; globs++) {
        if (glob_matches(*globs, label))
            return true;
    }
    return false;
}

char *selection_as_regex(const struct selection *selection, bool excluded)
{
    char **globs = excluded ? selection->excluded : selection->included;
    GString *regex = g_string_new("^(");

    for (size_t i = 0; globs[i] != NULL; i++) {
        g_string_append(regex, i > 0 ? "|" : "");
        if (strchr(globs[i], '.') == NULL)
            g_string_append(regex, "[^.]*\\.");
        for (const char *at = globs[i]; *at != '\0'; at++) {
            if (*at == '*' || *at == '?')
                g_string_append(regex, *at == '*' ? ".*" : ".");
            else
                g_string_append_printf(regex, g_ascii_ispunct(*at) ? "\\%c" : "%c", *at);
        }
    }
    return g_string_free(g_string_append(regex, ")$"), FALSE);
}

bool selection_has(const struct selection *selection, const char *namespace, const char *name)
{
    return any_matches(selection->included, namespace, name) &&
           !any_matches(selection->excluded, namespace, name);
}

/* The label that the glob matches, if need be without regard to letter case, or NULL. */
static const char *find_match(const char *glob, const GPtrArray *labels, bool any_case)
{
    g_autofree char *folded_glob = any_case ? g_utf8_casefold(glob, -1) : NULL;

    for (guint i = 0; i < labels->len; i++) {
        g_autofree char *folded = any_case ? g_utf8_casefold(labels->pdata[i], -1) : NULL;
        const char *label = any_case ? folded : labels->pdata[i];
        if (glob_matches(any_case ? folded_glob : glob, label))
            return labels->pdata[i];
    }
    return NULL;
}

static int check_globs(const char *key, char **globs, bool must_match, const GPtrArray *labels,
                       struct error *error)
{
    for (; *globs != NULL; globs++) {
        if (find_match(*globs, labels, false) != NULL)
            continue;
        const char *near = find_match(*globs, labels, true);
        if (near != NULL) {
            error_set(error, EINVAL, "%s: \"%s\" matches no table", key, *globs);
            return error_hint(error, "letter case counts: there is %s", near);
        }
        if (strpbrk(*globs, "\"';#") != NULL || strstr(*globs, "* ") != NULL) {
            error_set(error, EINVAL, "%s: \"%s\" matches no table", key, *globs);
            return error_hint(error, "put commas between the names, no quotes around them, and "
                                     "comments on lines of their own");
        }
        if (strpbrk(*globs, "*?") == NULL && (must_match || strchr(*globs, ' ') != NULL)) {
            words_unknown("table", *globs, labels, error);
            return error_wrap(error, "%s", key);
        }
    }
    return 0;
}

int selection_check(const struct selection *selection, const GPtrArray *labels,
                    bool names_must_exist, struct error *error)
{
    if (check_globs("tables", selection->included, names_must_exist, labels, error) != 0)
        return -1;
    return check_globs("exclude", selection->excluded, false, labels, error);
}

int selection_check_captured(const struct selection *selection, const GPtrArray *schemas,
                             bool names_must_exist, struct error *error)
{
    g_autoptr(GPtrArray) labels = g_ptr_array_new();

    for (guint i = 0; i < schemas->len; i++)
        g_ptr_array_add(labels, ((struct schema *)schemas->pdata[i])->label);
    if (selection_check(selection, labels, names_must_exist, error) == 0)
        return 0;
    return error_wrap(error, "among the channel's tables");
}
