#include "connectors/mysql/source/prepared.h"

#include "core/base/store.h"
#include "core/engine/source.h"

#include <inttypes.h>
#include <unistd.h>

/* A file's name is a hash of the id, which may be used again, and the place of the preparation. */
struct waiting {
    struct coordinates place;
    struct spool *events; /* NULL once they are in the file */
    char *path;
};

struct prepared {
    const char *parent;
    char *directory;
    GHashTable *waiting; /* by hash */
    GPtrArray *ended;    /* paths */
};

static void free_waiting(void *data)
{
    struct waiting *waiting = data;

    spool_free(waiting->events);
    g_free(waiting->path);
    g_free(waiting);
}

void prepared_close(struct prepared *prepared)
{
    if (prepared == NULL)
        return;
    g_hash_table_unref(prepared->waiting);
    g_ptr_array_unref(prepared->ended);
    g_free(prepared->directory);
    g_free(prepared);
}

static char *hash_of(const char *xid)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, xid, -1);
}

static void end(struct prepared *prepared, const char *hash)
{
    struct waiting *waiting = g_hash_table_lookup(prepared->waiting, hash);

    if (waiting != NULL && waiting->path != NULL)
        g_ptr_array_add(prepared->ended, g_steal_pointer(&waiting->path));
    g_hash_table_remove(prepared->waiting, hash);
}

static void put(struct prepared *prepared, const char *hash, struct waiting waiting)
{
    end(prepared, hash);
    g_hash_table_insert(prepared->waiting, g_strdup(hash), g_memdup2(&waiting, sizeof waiting));
}

static void take_file(struct prepared *prepared, const char *name,
                      const struct coordinates *position)
{
    g_auto(GStrv) parts = g_strsplit(name, "-", 2);
    struct waiting found = {.path = g_build_filename(prepared->directory, name, NULL)};
    const struct waiting *rival = g_hash_table_lookup(prepared->waiting, parts[0]);

    if (position != NULL && parts[1] != NULL && coordinates_parse(parts[1], &found.place) &&
        coordinates_compare(&found.place, position) < 0 &&
        (rival == NULL || coordinates_compare(&rival->place, &found.place) < 0))
        put(prepared, parts[0], found);
    else
        g_ptr_array_add(prepared->ended, found.path);
}

struct prepared *prepared_open(const char *directory, const struct coordinates *position,
                               struct error *error)
{
    struct prepared *prepared = g_new(struct prepared, 1);

    *prepared =
        (struct prepared){directory, g_build_filename(directory, SOURCE_SPOOL_DIRECTORY, NULL),
                          g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_waiting),
                          g_ptr_array_new_with_free_func(g_free)};

    g_autoptr(GDir) files = g_dir_open(prepared->directory, 0, NULL);
    if (files == NULL && errno != ENOENT) {
        error_system(error, "cannot read %s", prepared->directory);
        prepared_close(prepared);
        return NULL;
    }
    for (const char *name; files != NULL && (name = g_dir_read_name(files)) != NULL;)
        take_file(prepared, name, position);
    prepared_sweep(prepared);
    return prepared;
}

void prepared_add(struct prepared *prepared, const char *xid, const struct coordinates *place,
                  struct spool *events)
{
    g_autofree char *hash = hash_of(xid);

    put(prepared, hash, (struct waiting){*place, events, NULL});
}

int prepared_take(struct prepared *prepared, const char *xid, struct spool **events,
                  struct error *error)
{
    g_autofree char *hash = hash_of(xid);
    struct waiting *waiting = g_hash_table_lookup(prepared->waiting, hash);

    *events = NULL;
    if (waiting == NULL)
        return 0;
    *events = waiting->path != NULL ? spool_load(waiting->path, error)
                                    : g_steal_pointer(&waiting->events);
    if (*events == NULL)
        return -1;
    end(prepared, hash);
    return 0;
}

static int save(struct prepared *prepared, const char *hash, struct waiting *waiting,
                struct error *error)
{
    const struct coordinates *place = &waiting->place;
    g_autofree char *path =
        g_strdup_printf("%s/%s-.%" PRIu64 ":%" PRIu64 "@%u", prepared->directory, hash,
                        coordinates_file_number(place->file), place->offset, place->epoch);

    if ((!g_file_test(prepared->directory, G_FILE_TEST_IS_DIR) &&
         store_make_directory(prepared->parent, SOURCE_SPOOL_DIRECTORY, error) != 0) ||
        spool_save(waiting->events, path, error) != 0)
        return -1;
    waiting->path = g_steal_pointer(&path);
    g_clear_pointer(&waiting->events, spool_free);
    return 0;
}

int prepared_save(struct prepared *prepared, struct error *error)
{
    struct waiting *waiting;
    bool has_saved = false;
    GHashTableIter each;
    char *hash;

    g_hash_table_iter_init(&each, prepared->waiting);
    while (g_hash_table_iter_next(&each, (void **)&hash, (void **)&waiting)) {
        has_saved |= waiting->path == NULL;
        if (waiting->path == NULL && save(prepared, hash, waiting, error) != 0)
            return -1;
    }
    return has_saved ? store_sync_directory(prepared->directory, error) : 0;
}

void prepared_sweep(struct prepared *prepared)
{
    for (guint i = 0; i < prepared->ended->len; i++)
        unlink(prepared->ended->pdata[i]);
    g_ptr_array_set_size(prepared->ended, 0);
}
