# SPDX-License-Identifier: GPL-2.0-or-later
# Turns a command's --help into scdoc. The help is a description, a "Usage:" line,
# then sections: lists of terms with their text in a second column, or examples.

function escape(text) {
	gsub(/[\\*_]/, "\\\\&", text)
	sub(/^ +/, "", text)
	sub(/^[^[:alnum:]\\]/, "\\\\&", text)
	return text
}

function term(words, text,    names) {
	sub(/ \.\.\.$/, "", words)
	names = words
	sub(/ .*/, "", names)
	words = substr(words, length(names) + 2)
	if (section == "Commands")
		printf "\n*dcprof-%s*(1)\n", names
	else if (names == "words")
		printf "\n_%s_\n", escape(words)
	else {
		gsub(/,/, ", ", names)
		printf "\n*%s*%s\n", escape(names), words == "" ? "" : " _" escape(words) "_"
	}
	if (text != "")
		print "\t" escape(text)
}

# An entry's text begins at column 33 at the latest, or else on the next line.
function entry(line, next_line) {
	line = substr(line, 3)
	if (match(line, /  +/))
		term(substr(line, 1, RSTART - 1), substr(line, RSTART + RLENGTH))
	else if (section == "Commands" && match(line, / /))
		term(substr(line, 1, RSTART - 1), substr(line, RSTART + 1))
	else if (next_line !~ /^    / && substr(line, 30, 1) == " ")
		term(substr(line, 1, 29), substr(line, 31))
	else
		term(line, "")
}

function begin_section(title) {
	if (section == "Examples")
		print "```"
	section = title
	if (title != "")
		printf "\n# %s\n\n", title == "Positionals" ? "ARGUMENTS" : toupper(title)
	if (title == "Examples")
		print "```"
}

{ lines[NR] = $0 }
/^Usage: / && !usage { usage = NR }
/^  words / && !words {
	words = substr($0, 9)
	sub(/(  .*| \.\.\.)$/, "", words)
	if (length(words) > 24 && substr(words, 24, 1) == " ")
		words = substr(words, 1, 23)
}

END {
	printf "%s(1) \"%s\"\n\n# NAME\n\n", name, footer
	print name " - " escape(tolower(substr(summary, 1, 1)) substr(summary, 2))
	synopsis = substr(lines[usage], 8)
	sub(/\[words[.]*\]/, "[" words "]", synopsis)
	printf "\n# SYNOPSIS\n\n%s\n\n# DESCRIPTION\n\n", escape(synopsis)
	for (i = 1; i < usage; i++)
		print escape(lines[i])

	for (i = usage + 1; i <= NR; i++) {
		line = lines[i]
		if (line ~ /^[A-Z][A-Za-z ]*:$/)
			begin_section(substr(line, 1, length(line) - 1))
		else if (section == "Examples") {
			gsub(/\\/, "&&", line)
			if (line != "")
				print substr(line, line ~ /^  / ? 3 : 1)
		} else if (line ~ /^    /)
			print "\t" escape(line)
		else if (line ~ /^  /)
			entry(line, lines[i + 1])
		else
			print escape(line)
	}
	begin_section("")
}
