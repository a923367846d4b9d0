package podenv

import "strings"

// Expand replaces each $(NAME) that vars defines and turns $$ into $, as a kubelet does. All other
// bytes stay, and what was substituted is not read again.
func Expand(text string, vars map[string]string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "$")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		replacement, used := "$", 0
		if strings.HasPrefix(after, "$") {
			used = 1
		} else if end := strings.IndexByte(after, ')'); end > 0 && after[0] == '(' {
			used = end + 1
			value, defined := vars[after[1:end]]
			if replacement = value; !defined {
				replacement = "$" + after[:used]
			}
		}
		out.WriteString(replacement)
		text = after[used:]
	}
}

// Command combines a container's command and args with its image's entry point and default
// arguments. Only the container's own words are expanded.
func Command(command, args, entrypoint, defaultArgs []string, vars map[string]string) []string {
	var argv []string
	if len(command) == 0 {
		argv = append(argv, entrypoint...)
		if len(args) == 0 {
			return append(argv, defaultArgs...)
		}
	}
	for _, words := range [][]string{command, args} {
		for _, word := range words {
			argv = append(argv, Expand(word, vars))
		}
	}
	return argv
}
