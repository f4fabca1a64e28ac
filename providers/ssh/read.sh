# Runs on the host, with the paths to try as its arguments. It prints the first file
# that exists between two marker lines, since a login script may print too.

# absent succeeds only if a folder that can be searched shows the path to be missing.
absent() {
	[ ! -e "$1" ] && [ ! -h "$1" ] || return 1
	parent=$(dirname "$1")
	if [ -e "$parent" ]; then [ -x "$parent" ]; else absent "$parent"; fi
}

for path; do
	case $path in
	/*) ;;
	*) path=$HOME/${path#'~/'} ;;
	esac
	if absent "$path"; then
		continue
	elif [ -e "$path" ] && [ ! -f "$path" ]; then
		echo "$path is not a file" >&2
		exit 1
	elif [ -r "$path" ]; then
		content=$(cat "$path") || exit 1
	elif ! content=$(sudo -n cat "$path" </dev/null); then
		sudo -n test ! -e "$path" </dev/null 2>/dev/null && continue
		printf '\nkcm-denied %s\nkcm-end\n' "$path"
		exit 0
	fi
	printf '\nkcm-file %s\n%s\nkcm-end\n' "$path" "$content"
	exit 0
done
printf '\nkcm-none\nkcm-end\n'
