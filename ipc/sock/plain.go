package sock

// Verb begins the plain request. Tab-separated key=value fields follow it.
const Verb = "line"

// AppendField adds a field to a plain request, unless its value is empty.
func AppendField(request []byte, key, value string) []byte {
	if value == "" {
		return request
	}
	request = append(append(append(request, '\t'), key...), '=')
	for i := range len(value) {
		switch c := value[i]; c {
		case '\\':
			request = append(request, `\\`...)
		case '\t':
			request = append(request, `\t`...)
		case '\n':
			request = append(request, `\n`...)
		default:
			request = append(request, c)
		}
	}
	return request
}

// Unescape undoes the escaping of a field's value.
func Unescape(value string) string {
	plain := make([]byte, 0, len(value))
	for i := 0; i < len(value); i++ {
		c := value[i]
		if c == '\\' && i+1 < len(value) {
			switch value[i+1] {
			case '\\':
				i++
			case 't':
				c, i = '\t', i+1
			case 'n':
				c, i = '\n', i+1
			}
		}
		plain = append(plain, c)
	}
	return string(plain)
}
