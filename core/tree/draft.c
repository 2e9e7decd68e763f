#include "core/tree/draft.h"

#include "core/base/secrets.h"
#include "core/base/store.h"

#define DRAFT_FILE "config"
#define ACTIVE_FILE "active"

static int check_text(struct slice text, struct error *error)
{
    if (memchr(text.data, '\0', text.length) != NULL) {
        error_set(error, EINVAL, "config has NUL bytes: it is UTF-16, or not text");
        return error_hint(error, "save it as UTF-8");
    }
    return 0;
}

struct config *draft_parse_text(const struct kind *kind, struct slice text, struct error *error)
{
    g_autofree char *terminated = g_strndup(text.data, text.length);
    g_autoptr(config_ref_t) config =
        check_text(text, error) == 0 ? config_parse(terminated, kind->keys, error) : NULL;

    if (config != NULL && kind->check_config != NULL && kind->check_config(config, error) != 0)
        return NULL;
    return g_steal_pointer(&config);
}

int draft_load(struct object *object, struct error *error)
{
    g_autoptr(GString) draft = store_read(object->directory, DRAFT_FILE, error);
    g_autoptr(GString) active = store_read(object->directory, ACTIVE_FILE, error);

    if (draft == NULL || active == NULL)
        return -1;
    g_free(object->draft);
    object->draft = g_strdup(draft->str);
    if (active->len == 0)
        return 0;
    object->active = draft_parse_text(object->kind, slice_of(active), error);
    return object->active != NULL ? 0 : error_wrap(error, "%s/" ACTIVE_FILE, object->directory);
}

void draft_show(struct object *object, GString *out)
{
    g_autofree char *masked =
        object->kind->has_no_secrets ? g_strdup(object->draft) : secrets_mask(object->draft);

    g_string_append(out, masked);
}

void draft_start_edit(struct object *object)
{
    if (object->kind->has_no_secrets || !secrets_present(object->draft))
        return;
    g_free(object->secrets);
    object->secrets = g_strdup(object->draft);
}

int draft_replace(struct object *object, struct slice text, struct error *error)
{
    if (check_text(text, error) != 0 ||
        store_write(object->directory, DRAFT_FILE, text, error) != 0)
        return -1;
    g_free(object->draft);
    object->draft = g_strndup(text.data, text.length);
    object->draft_version++;
    object->modified = g_get_real_time();
    return 0;
}

int draft_refuse_as_declared(const struct object *object, struct error *error)
{
    error_set(error, EROFS, "%s is declared in the config directory", object->path);
    return error_hint(error, "change its file there, and send the daemon SIGHUP");
}

int draft_write(struct object *object, struct slice text, struct error *error)
{
    g_autofree char *written = g_strndup(text.data, text.length);
    g_autofree char *draft =
        object->secrets != NULL ? secrets_restore(written, object->secrets) : g_strdup(written);

    if (object->is_gone)
        return object_check_usable(object, error);

    int result =
        object->is_declared ? draft_refuse_as_declared(object, error) : check_text(text, error);
    if (result == 0)
        result = draft_replace(object, (struct slice){draft, strlen(draft)}, error);
    object_set_outcome(object, result == 0 ? NULL : error);
    return result;
}

struct config *draft_parse(const struct object *object, struct error *error)
{
    struct config *config =
        draft_parse_text(object->kind, (struct slice){object->draft, strlen(object->draft)}, error);

    if (config != NULL && object->is_declared && object->unmet == NULL)
        config_vouch_for(config);
    return config;
}

bool draft_is_changed(const struct object *object)
{
    return strcmp(object->draft, object->active != NULL ? config_source(object->active) : "") != 0;
}

int draft_activate(struct object *object, struct config *config, struct error *error)
{
    if (object->active != NULL && strcmp(config_source(object->active), config_source(config)) == 0)
        return 0;
    if (store_write_text(object->directory, ACTIVE_FILE, config_source(config), error) != 0)
        return -1;
    config_unref(object->active);
    object->active = config_ref(config);
    return 0;
}
