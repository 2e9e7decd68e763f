# shellcheck shell=bash
# Acting as other accounts, on a mount that is shared through roles. The ids need no entry in passwd.

ADMINS=61001 DUTY=61002 READERS=61003
declare -gA UID_OF=([admin]=61011 [duty]=61012 [reader]=61013 [owner]=61014 [stranger]=61015 [daemon]=61016)
declare -gA GROUP_OF=([admin]=$ADMINS [duty]=$DUTY [reader]=$READERS)
ROLE_SETTINGS=("admin_group = $ADMINS" "duty_group = $DUTY" "reader_group = $READERS")

# access_setup [SETTING...]: common_setup with the three roles.
# shellcheck disable=SC2120
access_setup() {
    # shellcheck disable=SC2034
    TEST_MARK=$(sandbox_mark)
    ((EUID == 0)) || skip 'only root can act as other accounts'
    common_setup "${ROLE_SETTINGS[@]}" "$@"
}

# as WHO COMMAND...: runs it as one of UID_OF, whose role comes from a supplementary group.
as() {
    setpriv --reuid="${UID_OF[$1]}" --regid="${UID_OF[$1]}" --groups="61000${GROUP_OF[$1]:+,${GROUP_OF[$1]}}" "${@:2}"
}

# write_as WHO FILE LINE
write_as() {
    as "$1" timeout 120 tee "$2" <<<"$3" >/dev/null
}

# denied WHO COMMAND...: fails unless the command does, for want of permission.
denied() {
    local complaint
    ! complaint=$(LC_ALL=C as "$@" 2>&1) || fail "$1 may: ${*:2}" || return 1
    expect_match "$*" "$complaint" 'Permission denied|not permitted'
}

# remount [SETTING...]: mounts again, with just these settings.
# shellcheck disable=SC2120
remount() {
    mount_stop && printf '%s\n' 'min_free = 16M' "$@" >"$MNT.conf/cdcfs.conf" && mount_start && cd "$MNT" || return 1
}
