# Shared by the command's tests, which get its path as $1.
set -euo pipefail
cdib=$1
small=(--threads 2 --set width=16 --set feed_forward=16 --set denoiser_width=16 --set max_length=10 --set batch=500)

fail() {
  echo "FAILED at line ${BASH_LINENO[-2]}: $*" >&2
  exit 1
}

# shop USERS DAYS: a made-up log with an event a day for each user, who mostly walks along the shelf.
shop() {
  awk -v users="$1" -v days="$2" 'BEGIN {
    print "user,item,time"
    for (user = 1; user <= users; ++user)
      for (day = 0; day < days; ++day)
        printf "u%d,i%d,%d\n", user, (7 * user + day + int(user * day / 9) % 2) % 61, 1700000000 + 86400 * day + user
  }'
}

# holds FILE FILTER: the jq filter is true of the file.
holds() { jq --exit-status "${@:3}" "$2" "$1" >/dev/null || fail "$2 is not true of $(head -c 1500 "$1")"; }

says() { grep -qF -- "$2" "$1" || fail "'$2' is not in: $(cat "$1")"; }

# refuses CODE WORDS ARGUMENT...: the command exits with that code and those words, and prints no result.
refuses() {
  local code=0
  "$cdib" "${@:3}" >refused.out 2>refused.err || code=$?
  ((code == $1)) || fail "exit code $code, not $1: $(cat refused.err)"
  says refused.err "$2"
  [[ ! -s refused.out ]] || fail "it printed $(cat refused.out)"
}

# same FILE OPTION...: it is the log that clean.json describes.
same() {
  "$cdib" inspect "$@" --json >same.json 2>same.err || fail "$(cat same.err)"
  holds same.json '.data.fingerprint == $clean[0].data.fingerprint' --slurpfile clean clean.json
}

# warns WORDS ARGUMENT...
warns() { "$cdib" "${@:2}" >warned.out 2>warned.err && says warned.err "$1" || fail "$(cat warned.err)"; }
