# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Completion for bash. It asks the command's --help, so it is never out of date.

# _dcprof_offer COMPGEN-OPTION...: the candidates that begin with $cur.
_dcprof_offer() {
	mapfile -t COMPREPLY < <(compgen "$@" -- "$cur")
}

# Prints a line "NAME PLACEHOLDER" for each option of the command.
_dcprof_options() {
	"$@" --help 2>/dev/null | awk '/^  -/ {
		placeholder = $0 ~ /^  [^ ]+ [^ ]/ ? $2 : ""
		for (i = split($1, names, ","); i > 0; i--)
			print names[i], placeholder
	}'
}

_dcprof() {
	local cur prev words cword split options placeholder index
	_init_completion -s || return
	local tool=${words[0]/#\~/$HOME}

	case $tool in
	*dcprof-start) options=$(_dcprof_options "$tool" && _dcprof_options "${tool%-start}" record) ;;
	*dcprof-stop) options=$(_dcprof_options "$tool") ;;
	*)
		if ((cword == 1)) || [[ ${words[1]} == help ]]; then
			_dcprof_offer -W "$("$tool" --help 2>/dev/null | sed -n '/^Commands:/,/^$/s/^  \([^ ]*\).*/\1/p')"
			return
		fi
		options=$(_dcprof_options "$tool" "${words[1]}")
		;;
	esac

	for ((index = 2; index < COMP_CWORD; index++)); do
		if [[ ${COMP_WORDS[index]} == -- ]]; then
			_command_offset $((index + 1))
			return
		fi
	done

	placeholder=$(awk -v name="$prev" '$1 == name { print $2; exit }' <<<"$options")
	case $placeholder in
	*'|'*) _dcprof_offer -W "${placeholder//|/ }" ;;
	PID*) _pids ;;
	DIR*) _filedir -d ;;
	FILE* | PATH* | OUT*) _filedir ;;
	'')
		if [[ $split == true ]]; then
			return
		elif [[ $cur == -* ]]; then
			_dcprof_offer -W "$(cut -d' ' -f1 <<<"$options" | sort -u)"
		elif [[ ${words[1]} == stack ]]; then
			_pids
		else
			_filedir
		fi
		;;
	esac
}

complete -F _dcprof dcprof dcprof-start dcprof-stop
