# keep FILE COMMAND...: runs the command, unless its output is there already.
keep() { [[ -s $1 ]] || { "${@:2}" >"$1.partial" && mv "$1.partial" "$1"; }; }
