#compdef dcprof dcprof-start dcprof-stop
# SPDX-License-Identifier: GPL-2.0-or-later
# Completion for zsh. It asks the command's --help, so it is never out of date.

# Adds the options of the command to $specs, as _arguments takes them.
_dcprof_options() {
	local help line name placeholder text action
	local -a match mbegin mend
	help=$("$@" --help 2>/dev/null)
	# A long option has its text on the next line.
	for line in ${(f)${help//$'\n'    /  }}; do
		[[ $line =~ '^  (-[^ ]+)( [^ ]+)?( \.\.\.)? *(.*)' ]] || continue
		placeholder=${match[2]# }
		text=${match[4]//(#m)[][\\]/\\$MATCH}
		case $placeholder in
		*\|*) action="(${placeholder//|/ })" ;;
		PID*) action=_pids ;;
		DIR*) action='_files -/' ;;
		FILE* | PATH* | OUT*) action=_files ;;
		*) action=' ' ;;
		esac
		for name in ${(s:,:)match[1]}; do
			if [[ -z $placeholder ]]; then
				specs+=("${name}[$text]")
			else
				[[ $name == --* ]] && name+='=' || name+='+'
				specs+=("*${name}[$text]:${placeholder//:/\\:}:$action")
			fi
		done
	done
}

local tool=${~words[1]} line
local -a specs commands

case $service in
dcprof-start) _dcprof_options ${tool%-start} record ;;
dcprof-stop) _dcprof_options $tool ;;
*)
	if ((CURRENT == 2)) || [[ $words[2] == help ]]; then
		for line in ${(f)"$($tool --help 2>/dev/null | sed -n '/^Commands:/,/^$/s/^  //p')"}; do
			commands+=("${line/ ##/:}")
		done
		_describe command commands
		return
	fi
	shift words
	((CURRENT--))
	local dashes=$words[(i)--]
	if ((dashes < CURRENT)); then
		shift $dashes words
		((CURRENT -= dashes))
		_normal
		return
	fi
	_dcprof_options $tool $words[1]
	[[ $words[1] == stack ]] && specs+=('*:process:_pids') || specs+=('*:file:_files')
	;;
esac
_arguments -s $specs
