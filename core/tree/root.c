#include "core/tree/root.h"

#include "core/access/account.h"
#include "core/access/confinement.h"
#include "core/base/offload.h"
#include "core/base/store.h"
#include "core/base/words.h"
#include "core/declare/declared.h"
#include "core/declare/starts.h"
#include "core/tree/errand.h"
#include "core/tree/kinds.h"
#include "core/tree/life.h"
#include "core/tree/supervisor.h"
#include "core/watch/alarms.h"
#include "core/watch/hook.h"
#include "core/watch/journal.h"
#include "core/watch/overview.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define FORMAT_FILE "format"
#define PID_FILE "pid"
#define SETTINGS_FILE "cdcfs.conf"

/* Raise this whenever the last release would misread something that is stored, here or on a target,
 * and add a fixture with tests/fixtures/make.sh. */
enum {
    STATE_FORMAT_VERSION = 2
};

static const struct config_key settings_keys[] = {
    {"min_free", CONFIG_SIZE, .fallback = "1G"},
    {"alarm_source_retained", CONFIG_SIZE, .fallback = "1G"},
    {.name = "on_alarm", .type = CONFIG_VERBATIM},
    ROLE_KEYS,
    CONFINEMENT_KEYS,
    {0},
};

static struct config *read_settings(const char *directory, struct error *error)
{
    if (directory == NULL)
        return config_parse("", settings_keys, error);
    if (!g_file_test(directory, G_FILE_TEST_IS_DIR)) {
        error_set(error, ENOENT, "config=%s is not a directory", directory);
        error_hint(error, "name the directory that holds " SETTINGS_FILE);
        return NULL;
    }

    g_autoptr(GString) text = store_read(directory, SETTINGS_FILE, error);
    struct config *settings = text != NULL ? config_parse(text->str, settings_keys, error) : NULL;
    if (settings == NULL)
        error_wrap(error, "%s/" SETTINGS_FILE, directory);
    return settings;
}

static int set_up_access(struct root *root, const char *state_directory, struct error *error)
{
    if (account_assume(state_directory, error) != 0)
        return -1;
    confinement_set_up(root->settings, root->roles.count > 0 || account_is_assumed(),
                       state_directory);
    return 0;
}

/* Fills in the root's settings, roles and hook. Without a state directory it only checks them. */
static int take_settings(struct root *root, const char *directory, const char *state_directory,
                         struct error *error)
{
    root->settings = read_settings(directory, error);
    if (root->settings == NULL || roles_read(&root->roles, root->settings, error) != 0 ||
        confinement_check_settings(root->settings, error) != 0 ||
        (state_directory != NULL && set_up_access(root, state_directory, error) != 0))
        return -1;
    root->hook = hook_new(config_text(root->settings, "on_alarm"), error);
    return root->hook != NULL ? 0 : -1;
}

int root_check_settings(const char *directory, struct error *error)
{
    struct root root = {0};
    int result = take_settings(&root, directory, NULL, error);

    hook_free(root.hook);
    config_unref(root.settings);
    return result;
}

/* A daemon that was just unmounted or killed may need a moment to let go. */
static int lock(struct root *root, const char *directory, struct error *error)
{
    enum {
        TRIES = 300,
        PAUSE_US = 10000
    };

    if (g_mkdir_with_parents(directory, 0700) != 0 ||
        (root->lock_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return error_system(error, "cannot open the state directory %s", directory);
    for (int try = 0; try < TRIES; try++) {
        if (flock(root->lock_fd, LOCK_EX | LOCK_NB) == 0)
            return 0;
        g_usleep(PAUSE_US);
    }
    error_set(error, EBUSY, "the state directory %s is in use by another cdcfs", directory);
    return error_hint(error, "unmount that one, or choose another directory");
}

/* Sets `version`, to 0 for a new directory. */
static int check_format(const char *directory, uint64_t *version, struct error *error)
{
    g_autoptr(GString) text = store_read(directory, FORMAT_FILE, error);

    *version = 0;
    if (text == NULL)
        return -1;
    if (text->len == 0 || (words_to_number(g_strchomp(text->str), version) && *version > 0 &&
                           *version <= STATE_FORMAT_VERSION))
        return 0;
    error_set(error, EPROTO,
              "the state directory %s has format %.20s, and this cdcfs reads 1 to %d", directory,
              text->str, STATE_FORMAT_VERSION);
    return error_hint(error, "use the newer cdcfs that wrote it");
}

static int make_private(const struct root *root, const char *directory, struct error *error)
{
    struct stat status;

    if (fstat(root->lock_fd, &status) == 0 &&
        ((status.st_mode & ACCESSPERMS) == S_IRWXU || fchmod(root->lock_fd, S_IRWXU) == 0))
        return 0;
    error_system(error, "cannot make the state directory %s private", directory);
    return error_hint(error, "mount as its owner, or as root");
}

/* Each format so far only adds to the one before, so its number is all that an upgrade writes. */
static int take_over(const struct root *root, const char *directory, struct error *error)
{
    uint64_t version;

    if (check_format(directory, &version, error) != 0 || make_private(root, directory, error) != 0)
        return -1;
    if (version == STATE_FORMAT_VERSION)
        return 0;

    g_autofree char *text = g_strdup_printf("%d\n", STATE_FORMAT_VERSION);
    return store_write_text(directory, FORMAT_FILE, text, error);
}

struct object *root_open(const char *state_directory, const char *config_directory,
                         struct error *error)
{
    struct object *object = object_new(&root_kind, NULL, "");
    struct root *root = g_new(struct root, 1);

    *root = (struct root){.lock_fd = -1};
    object->own = root;
    object->directory = g_strdup(state_directory);
    root->alarms = alarms_new();
    root->config_directory = g_strdup(config_directory);
    root->starts = starts_new();
    if (take_settings(root, config_directory, state_directory, error) != 0 ||
        lock(root, state_directory, error) != 0 || take_over(root, state_directory, error) != 0) {
        object_unref(object);
        return NULL;
    }
    store_set_up_reserve(state_directory);
    root->journal = journal_load(state_directory);
    life_load_children(object);
    return object;
}

static gboolean tick(void *root)
{
    g_autoptr(GPtrArray) objects = object_descendants(root, NULL);

    for (guint i = 0; i < objects->len; i++) {
        struct object *object = objects->pdata[i];
        if (object->kind->tick != NULL && !object->is_broken)
            object->kind->tick(object);
    }
    starts_run_due(root);
    alarms_update(root);
    return G_SOURCE_CONTINUE;
}

/* Only for those who send signals, so a failure stops nothing. */
static void write_pid(const char *directory)
{
    g_autofree char *path = g_build_filename(directory, PID_FILE, NULL);
    g_autofree char *text = g_strdup_printf("%d\n", getpid());

    g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
}

void root_start(struct object *root)
{
    g_autoptr(GPtrArray) objects = object_descendants(root, NULL);

    write_pid(root->directory);
    root_of(root)->ticker = g_timeout_add(1000, tick, root);
    journal_note(root, "", "state", "mounted", NULL);
    declared_take_up(root, true);
    for (guint i = 0; i < objects->len; i++)
        supervisor_resume(objects->pdata[i]);
}

void root_reload(struct object *root)
{
    struct error error;
    g_autoptr(config_ref_t) settings = read_settings(root_of(root)->config_directory, &error);

    journal_note(root, "", "reload", "", NULL);
    if (settings == NULL)
        journal_note(root, "", "reload", error.message, NULL);
    else if (strcmp(config_source(settings), config_source(root_of(root)->settings)) != 0)
        journal_note(root, "", "reload", SETTINGS_FILE " has changed, and is read only at mount",
                     NULL);
    declared_take_up(root, false);
}

void root_close(struct object *root)
{
    g_autoptr(GPtrArray) objects = object_descendants(root, NULL);
    g_autofree char *pid_path = g_build_filename(root->directory, PID_FILE, NULL);

    unlink(pid_path);
    if (root_of(root)->ticker != 0)
        journal_note(root, "", "state", "unmounted", NULL);
    g_clear_handle_id(&root_of(root)->ticker, g_source_remove);
    g_hash_table_remove_all(root_of(root)->starts);
    object_detach(root, ESHUTDOWN);
    for (guint i = 0; i < objects->len; i++) {
        errands_cancel(objects->pdata[i]);
        supervisor_halt(objects->pdata[i], request_new(NULL, NULL));
    }
    while (task_any_is_running() || offload_is_busy())
        g_main_context_iteration(NULL, TRUE);
}

static void free_root(struct object *object)
{
    struct root *root = object->own;

    if (root->lock_fd >= 0)
        close(root->lock_fd);
    g_hash_table_unref(root->starts);
    g_free(root->config_directory);
    hook_free(root->hook);
    alarms_free(root->alarms);
    journal_free(root->journal);
    config_unref(root->settings);
    g_free(root);
}

static const struct file_kind files[] = {
    {"status", .show = overview_show_table, .who = ROLE_DUTY},
    {"alarms", .show = alarms_show, .who = ROLE_DUTY},
    JOURNAL_FILE,
    {"metrics", .show = overview_show_metrics, .who = ROLE_DUTY},
    {0},
};

const struct kind root_kind = {
    .noun = "mount",
    .files = files,
    .children = {&connection_kind, &channel_kind, &graph_kind, &service_kind},
    .free = free_root,
};
