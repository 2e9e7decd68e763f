#include "core/declare/declaration.h"

#include "core/base/store.h"
#include "core/tree/draft.h"
#include "core/tree/kinds.h"
#include "core/tree/life.h"

#include <dirent.h>
#include <sys/stat.h>

#define DECLARING_FILE "config"

static void free_declaration(void *data)
{
    struct declaration *declaration = data;

    g_free(declaration->name);
    g_free(declaration->path);
    if (declaration->text != NULL)
        g_string_free(declaration->text, TRUE);
    g_ptr_array_unref(declaration->children);
    g_free(declaration);
}

/* Leaves out what editors, Git and package managers leave behind. */
static int is_meant(const struct dirent *entry)
{
    return !g_regex_match_simple("^[.#]|~$|\\.(bak|orig|swp|dpkg-[a-z]+)$", entry->d_name, 0, 0);
}

/* A missing directory is an empty one. The caller frees the names. */
static GStrv list(const char *directory, struct error *error)
{
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, is_meant, alphasort);

    if (count < 0 && errno != ENOENT) {
        error_system(error, "cannot list %s", directory);
        error_hint(error, "it must be a directory that the state directory's owner can read");
        return NULL;
    }

    GStrv names = g_new0(char *, (size_t)MAX(count, 0) + 1);
    for (int i = 0; i < count; i++) {
        names[i] = g_strdup(entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return names;
}

static bool holds_children(const struct kind *kind, const char *name)
{
    for (const struct kind *const *child = kind->children; *child != NULL; child++) {
        if (!(*child)->is_derived && strcmp((*child)->directory, name) == 0)
            return true;
    }
    return false;
}

static void read_text(struct declaration *declaration, const char *directory)
{
    g_autofree char *file = g_build_filename(directory, DECLARING_FILE, NULL);
    struct error *problem = &declaration->problem;
    struct stat status;

    if (stat(file, &status) != 0) {
        error_system(problem, "cannot read %s", file);
        error_hint(problem, "mend the link, or let the state directory's owner read it");
    } else if (!S_ISREG(status.st_mode) || status.st_size > CONFIG_MAX_BYTES) {
        error_set(problem, EFBIG, "%s is no plain file of at most 1M", file);
        error_hint(problem, "use globs in place of long lists");
    } else if ((declaration->text = store_read(directory, DECLARING_FILE, problem)) == NULL) {
        error_hint(problem, "let the state directory's owner read it");
    }
}

/* Without a file, the directory alone declares an object that needs no config. */
static void read_config(struct declaration *declaration, const char *directory, GStrv names)
{
    const struct kind *kind = declaration->kind;
    struct error needs_some;

    if (kind->keys != NULL && g_strv_contains((const char *const *)names, DECLARING_FILE)) {
        read_text(declaration, directory);
        return;
    }
    for (char **name = names; *name != NULL; name++) {
        if (holds_children(kind, *name))
            continue;
        error_set(&declaration->problem, EINVAL, "%s/%s would not be read", directory, *name);
        error_hint(&declaration->problem, kind->keys != NULL ? "name the file " DECLARING_FILE
                                                             : "remove it: a graph has no config");
        return;
    }

    g_autoptr(config_ref_t) empty =
        kind->keys != NULL ? draft_parse_text(kind, (struct slice){"", 0}, &needs_some) : NULL;
    if (kind->keys == NULL || empty != NULL)
        declaration->text = g_string_new(NULL);
}

static int read_below(const char *top, const char *path, const struct kind *parent,
                      GPtrArray *found, struct error *error);

static int read_one(const char *top, struct declaration *declaration, struct error *error)
{
    g_autofree char *directory = g_build_filename(top, declaration->path, NULL);

    if (life_check_name(declaration->name, &declaration->problem) != 0)
        return 0;
    if (!g_file_test(directory, G_FILE_TEST_IS_DIR)) {
        error_set(&declaration->problem, ENOTDIR, "%s is no directory", directory);
        error_hint(&declaration->problem, "put the settings in %s/" DECLARING_FILE, directory);
        return 0;
    }

    g_auto(GStrv) names = list(directory, &declaration->problem);
    if (names == NULL)
        return 0;
    read_config(declaration, directory, names);
    return read_below(top, declaration->path, declaration->kind, declaration->children, error);
}

static int read_below(const char *top, const char *path, const struct kind *parent,
                      GPtrArray *found, struct error *error)
{
    for (const struct kind *const *kind = parent->children; *kind != NULL; kind++) {
        if ((*kind)->is_derived)
            continue;

        g_autofree char *directory = g_build_filename(top, path, (*kind)->directory, NULL);
        g_auto(GStrv) names = list(directory, error);
        if (names == NULL)
            return -1;
        for (char **name = names; *name != NULL; name++) {
            struct declaration *declaration = g_new0(struct declaration, 1);
            declaration->kind = *kind;
            declaration->name = g_strdup(*name);
            declaration->path = g_build_filename(path, (*kind)->directory, *name, NULL);
            declaration->children = g_ptr_array_new_with_free_func(free_declaration);
            g_ptr_array_add(found, declaration);
            if (read_one(top, declaration, error) != 0)
                return -1;
        }
    }
    return 0;
}

GPtrArray *declarations_read(const char *directory, struct error *error)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(free_declaration);

    if (!g_file_test(directory, G_FILE_TEST_IS_DIR)) {
        error_set(error, ENOENT, "%s is not a directory", directory);
        error_hint(error, "name the directory that holds cdcfs.conf and the declared objects");
        return NULL;
    }
    return read_below(directory, "", &root_kind, found, error) == 0 ? g_steal_pointer(&found)
                                                                    : NULL;
}
