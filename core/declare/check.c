#include "core/declare/check.h"

#include "core/base/words.h"
#include "core/declare/declaration.h"
#include "core/rules/projection.h"
#include "core/tree/draft.h"
#include "core/tree/kinds.h"
#include "core/tree/root.h"
#include "core/tree/supervisor.h"

struct check {
    const GPtrArray *top; /* all declarations */
    GString *report;
    GString *mistakes;
    unsigned failures;
};

static const struct declaration *find(const struct check *check, const struct kind *kind,
                                      const char *name, struct error *error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();

    for (guint i = 0; i < check->top->len; i++) {
        const struct declaration *declaration = check->top->pdata[i];
        if (declaration->kind != kind ||
            (declaration->text == NULL && declaration->problem.code == 0))
            continue;
        if (strcmp(declaration->name, name) == 0)
            return declaration;
        g_ptr_array_add(known, declaration->name);
    }
    words_unknown(kind->noun, name, known, error);
    if (known->len == 0)
        error_hint(error, "declare it in %s/%s/config", kind->directory, name);
    return NULL;
}

/* Sets `config` to that of the named object, or to NULL if that has a mistake of its own. */
static int follow(const struct check *check, const struct kind *kind, const char *name,
                  struct config **config, struct error *error)
{
    const struct declaration *named = find(check, kind, name, error);
    struct error its_own;

    *config = named != NULL && named->text != NULL
                  ? draft_parse_text(kind, slice_of(named->text), &its_own)
                  : NULL;
    return named != NULL ? 0 : -1;
}

static int check_rules(const struct check *check, const struct config *applier,
                       const struct config *target, struct error *error)
{
    g_autoptr(config_ref_t) channel = NULL;
    g_autoptr(config_ref_t) source = NULL;
    struct error channels_own;

    if (follow(check, &channel_kind, config_text(applier, "channel"), &channel, error) != 0)
        return -1;
    if (channel != NULL)
        follow(check, &connection_kind, config_text(channel, "source"), &source, &channels_own);
    if (source == NULL || target == NULL)
        return 0;

    struct rules *rules = rules_new(applier, source, target, error);
    if (rules == NULL)
        return -1;
    rules_free(rules);
    return 0;
}

/* The keys that name another object, besides those that check_one follows. */
static int check_names(const struct check *check, const struct config *config, struct error *error)
{
    static const struct {
        const char *key;
        const struct kind *kind;
    } naming[] = {{"connection", &connection_kind}, {"follow", &channel_kind}};
    const GPtrArray *sections = config_sections(config);

    for (size_t i = 0; i < G_N_ELEMENTS(naming); i++) {
        if (config_has(config, naming[i].key) &&
            find(check, naming[i].kind, config_text(config, naming[i].key), error) == NULL)
            return -1;
    }
    for (guint i = 0; sections != NULL && i < sections->len; i++) {
        const char *title = config_section_title(sections->pdata[i]);
        if (strcmp(title, "params") != 0 && check_names(check, sections->pdata[i], error) != 0)
            return error_wrap(error, "stage %s", title);
    }
    return 0;
}

static int check_store(const struct check *check, const struct runner *runner,
                       const struct config *config, struct error *error)
{
    g_autoptr(config_ref_t) store = NULL;

    if (runner == NULL || runner->check_store == NULL || config_text(config, "store") == NULL)
        return 0;
    if (follow(check, &connection_kind, config_text(config, "store"), &store, error) != 0)
        return -1;
    return store != NULL ? runner->check_store(store, error) : 0;
}

static int check_one(const struct check *check, const struct declaration *declaration,
                     struct error *error)
{
    const struct kind *kind = declaration->kind;
    const struct runner *runner = kind->runner;
    g_autoptr(config_ref_t) connection = NULL;

    *error = declaration->problem;
    if (error->code != 0 || kind->keys == NULL)
        return error->code != 0 ? -1 : 0;

    g_autoptr(config_ref_t) config = draft_parse_text(kind, slice_of(declaration->text), error);
    if (config == NULL || check_names(check, config, error) != 0 ||
        check_store(check, runner, config, error) != 0)
        return -1;
    if (runner != NULL && runner->connection_key != NULL &&
        follow(check, &connection_kind, config_text(config, runner->connection_key), &connection,
               error) != 0)
        return -1;
    if (connection != NULL && runner->check_connection != NULL &&
        runner->check_connection(connection, error) != 0)
        return -1;
    return kind == &applier_kind ? check_rules(check, config, connection, error) : 0;
}

static void check_all(struct check *check, const GPtrArray *declarations)
{
    for (guint i = 0; i < declarations->len; i++) {
        const struct declaration *declaration = declarations->pdata[i];
        struct error error;

        if (declaration->text == NULL && declaration->problem.code == 0) {
            g_string_append_printf(check->report, "%s has no config\n", declaration->path);
        } else if (check_one(check, declaration, &error) == 0) {
            g_string_append_printf(check->report, "%s ok\n", declaration->path);
        } else {
            error_wrap(&error, "%s", declaration->path);
            error_show(&error, check->mistakes);
            check->failures++;
        }
        check_all(check, declaration->children);
    }
}

int declarations_check(const char *directory, GString *report, GString *mistakes,
                       struct error *error)
{
    g_autoptr(GPtrArray) declarations = declarations_read(directory, error);
    struct check check = {declarations, report, mistakes, 0};

    if (declarations == NULL)
        return -1;
    if (root_check_settings(directory, error) != 0) {
        error_show(error, mistakes);
        check.failures++;
    }
    check_all(&check, declarations);
    if (check.failures == 0)
        return 0;
    return error_set(error, EINVAL, "%s has %u mistake%s", directory, check.failures,
                     check.failures == 1 ? "" : "s");
}
