/* The tree's objects. Each is a directory, and one table for each kind describes its files, keys
 * and verbs. Everything here belongs to the loop thread. */
#pragma once

#include "core/base/config.h"
#include "core/base/request.h"

#include <stdbool.h>

enum {
    OBJECT_NAME_MAX = 32,
    MAX_CHILD_KINDS = 4
};

struct dialog;
struct object;
struct stream;

/* The column `who` of a file or a verb holds a set of these. The admin role is always in it. */
enum role {
    ROLE_ADMIN = 1,
    ROLE_DUTY = 2,
    ROLE_READER = 4, /* on an object that `chown` has given away, its owner instead */
};

/* How much a stream's file holds. `first` is where byte 0 would be for a new opener. */
struct file_span {
    uint64_t first;
    uint64_t end;
    int64_t modified;
};

struct opener {
    uint64_t first; /* its byte 0, from the file's extent */
    int pid;
};

/* A table of these ends with a NULL name. */
struct file_kind {
    const char *name;

    /* A short text, made anew for each reader. */
    void (*show)(struct object *object, GString *out);
    /* What the duty role reads instead, where that could hold a row's values. May be NULL. */
    void (*show_to_duty)(struct object *object, GString *out);

    /* Takes the lines of one write, trimmed and none empty. */
    void (*take)(struct object *object, char **lines, struct request *request);
    bool waits_long;  /* so a write can be interrupted */
    bool is_piped_to; /* so a write may end inside a line, and is not for the journal */

    /* A long file, read through a stream. Without an extent it cannot be sought in. */
    struct stream *(*open)(struct object *object, const struct file_kind *file,
                           const struct opener *opener, struct error *error);
    void (*measure)(struct object *object, struct file_span *extent);
    bool follows; /* a read at its end waits */

    /* A file of requests and replies. `access` is O_RDONLY, O_WRONLY or O_RDWR. */
    struct dialog *(*converse)(struct object *object, const struct file_kind *file, int access);
    bool takes_requests;
    bool gives_replies;

    bool is_config;
    unsigned who;
};

/* A table of these ends with a NULL name. */
struct verb {
    const char *name;
    void (*run)(struct object *object, struct request *request);
    /* The states in which `control` lists it, separated by blanks; NULL for all. It can be written
     * in any state, and succeeds where it is already true. */
    const char *states;
    /* Gets the rest of the line; or NULL if there is none and the verb has no `run`. */
    void (*run_with)(struct object *object, const char *argument, struct request *request);
    bool (*applies)(const struct object *object); /* if not NULL, it is listed only then */
    unsigned who;                                 /* may write it with nothing after it */
};

/* A `status` key that `metrics` has too. A table of these ends with a NULL key. */
struct gauge {
    const char *key;
    const char *help;
};

struct kind {
    const char *noun;
    const char *directory; /* in the parent */
    const struct file_kind *files;
    const struct kind *children[MAX_CHILD_KINDS + 1];
    const struct config_key *keys;
    const struct verb *verbs;
    const struct gauge *gauges;
    const struct runner *runner; /* if it has a worker */
    bool is_derived;             /* its parent makes and removes these, and they are not stored */
    bool can_be_given;           /* to an account, by `chown` */
    bool has_no_secrets;         /* so nothing in its config is masked */

    /* All of these but `state` may be NULL. */
    const char *(*state)(struct object *object);
    void (*status)(struct object *object, GString *out);
    int (*check_config)(const struct config *config, struct error *error);
    /* Fills the directory of a new object. */
    int (*create)(struct object *parent, const char *directory, uint64_t id, struct error *error);
    /* Sets `own`. Runs before the children are opened. A failure leaves the object broken. */
    int (*open)(struct object *object, struct error *error);
    void (*free)(struct object *object);
    /* Besides "abnormal", which a kind that has this or a worker gets by itself. */
    void (*raise_alarms)(struct object *object);
    /* Once a second. */
    void (*tick)(struct object *object);
    /* Fails with EBUSY if another object needs this one. */
    int (*check_unused)(struct object *object, struct error *error);
    /* Whether it needs the other object, which then cannot be removed. */
    bool (*needs)(struct object *object, const struct object *other);
    /* Undoes what the object did outside, before it is deleted. */
    void (*release)(struct object *object, struct request *request);
};

struct object {
    const struct kind *kind;
    char *name;
    char *path;      /* in the tree, without a leading slash */
    char *directory; /* in the state directory */
    uint64_t id;     /* random, so that a later object of the same name differs */
    int64_t modified;
    struct object *parent;
    GTree *children[MAX_CHILD_KINDS]; /* name -> object, in the order of the kind's */

    bool is_given;
    uid_t owner; /* if it is */

    char *draft;
    unsigned draft_version;
    char *secrets;         /* the latest draft that had any, for a mask to stand for */
    struct config *active; /* what the last verb took up, or NULL */

    struct error outcome; /* of the last write, if it failed */
    int64_t outcome_time;
    struct error condition;  /* why the object is abnormal */
    bool is_broken;          /* it could not be opened */
    const char *noted_state; /* in the journal */
    bool is_declared;        /* its config comes from the config directory */
    struct error *unmet;     /* why it is not as it is declared, or NULL */
    bool is_being_removed;
    bool is_gone;

    GQueue streams; /* the open ones that read its data */
    GList *errands;
    struct supervisor *supervisor;
    void *own; /* the kind's */
};

/* Makes an object in memory, as a child of `parent` if that is not NULL. */
struct object *object_new(const struct kind *kind, struct object *parent, const char *name);
struct object *object_ref(struct object *object);
void object_unref(struct object *object);

/* Takes the object and its children out of the tree. Its streams fail with `code`. */
void object_detach(struct object *object, int code);

struct object *object_root(struct object *object);
GTree *object_children(const struct object *parent, const struct kind *kind);
struct object *object_child(const struct object *parent, const struct kind *kind, const char *name);

/* The objects of a kind (NULL for all) anywhere below `top`, parents first. The caller frees the
 * array, which holds a reference to each. */
GPtrArray *object_descendants(struct object *top, const struct kind *kind);

/* The top-level object that a config names, or an error that lists those there are. */
struct object *object_find(struct object *from, const struct kind *kind, const char *name,
                           struct error *error);

/* Fails with EBUSY if a config's `key`, in an object of `user_kind`, names this object. */
int object_check_unnamed(struct object *object, const struct kind *user_kind, const char *key,
                         struct error *error);

/* Fails if the object is gone, going, or broken. */
int object_check_usable(const struct object *object, struct error *error);

/* Returns a step of `request`. When it finishes, `then` goes on with the request. `error` is the
 * step's, or else the object's if that is no longer usable. */
typedef void object_continuation(struct object *object, struct request *request,
                                 const struct error *error);
struct request *object_then(struct object *object, struct request *request,
                            object_continuation *then);

/* Records how a write ended. NULL is success. */
void object_set_outcome(struct object *object, const struct error *error);
/* Records why the object is abnormal, or with NULL that it no longer is. */
void object_set_condition(struct object *object, const struct error *error);
