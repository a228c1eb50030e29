package main

// render turns the daemon's reply into output. An error shows as nothing.
func (o options) render(reply []byte) []byte {
	level, line, _ := cut(string(reply), '\t')
	if line == "" || level != "ok" && level != "warn" && level != "compress" {
		return nil
	}
	if o.escape != nil {
		line = o.escape(level, line)
	}
	if o.level {
		line = level + "\t" + line
	}
	return []byte(line + "\n")
}

// forStarship drops backslashes: under bash, starship escapes a backtick but
// not a backslash before it, and the shell then runs what follows.
func forStarship(level, line string) string {
	plain := []byte(line)
	for i, c := range plain {
		if c == '\\' {
			plain[i] = '/'
		}
	}
	colour := "32"
	switch level {
	case "warn":
		colour = "33"
	case "compress":
		colour = "1;31"
	}
	return "\x1b[" + colour + "m" + string(plain) + "\x1b[0m"
}

func forTmux(level, line string) string {
	var escaped []byte
	for i := range len(line) {
		if escaped = append(escaped, line[i]); line[i] == '#' {
			escaped = append(escaped, '#')
		}
	}
	switch level {
	case "warn":
		return "#[fg=black,bg=yellow]" + string(escaped) + " #[default]"
	case "compress":
		return "#[fg=white,bg=red]" + string(escaped) + " #[default]"
	}
	return string(escaped)
}
