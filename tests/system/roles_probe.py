"""Prints what this account can do below the working directory: `files PATH...` or `verbs OBJECT:VERB...`.

For a file or a directory that is what opening it shows. Fails if access(2) or its mode says otherwise.
"""
import os
import sys


def can_open(path, flags):
    try:
        os.close(os.open(path, flags))
        return True
    except PermissionError:
        return False


def can_make_in(directory):
    """Tries an object and an editor's file."""
    for make, remove, name in ((os.mkdir, os.rmdir, 'probe'),
                               (lambda path: open(path, 'w').close(), os.unlink, 'probe.tmp')):
        try:
            make(os.path.join(directory, name))
        except PermissionError:
            continue
        remove(os.path.join(directory, name))
        return True
    return False


def by_mode(path):
    try:
        status = os.stat(path)
    except PermissionError:
        return False, False
    is_member = status.st_gid in [os.getgid(), *os.getgroups()]
    bits = status.st_mode >> (6 if status.st_uid == os.getuid() else 3 if is_member else 0)
    return bool(bits & os.R_OK), bool(bits & os.W_OK)


def try_file(path):
    real = can_open(path, os.O_RDONLY), can_make_in(path) if path.endswith('/') else can_open(path, os.O_WRONLY)
    tested = os.access(path, os.R_OK), os.access(path, os.W_OK)
    assert real == tested == by_mode(path), f'{path}: is {real}, tests as {tested}, shows as {by_mode(path)}'
    return 'r' * real[0] + 'w' * real[1] or '-'


def try_verb(order):
    path, line = order.split(':', 1)
    try:
        with open(path + '/control', 'wb', buffering=0) as control:
            control.write(line.encode() + b'\n')
    except PermissionError:
        return '-'
    except OSError:
        pass
    return 'w'


for each in sys.argv[2:]:
    print((try_file if sys.argv[1] == 'files' else try_verb)(each))
