package iam

import (
	"fmt"
	"slices"
	"strings"
)

// maxFormStates bounds the work of comparing one form with a policy's patterns.
const maxFormStates = 20_000

// KeyChoices are the values that a class of callers can give a condition key.
type KeyChoices struct {
	// Forms are patterns in which ? is one character of a name, * is any number of
	// them, and ** also takes slashes. None of them takes a colon.
	Forms []string `json:"forms"`
	// Any allows every value but the empty one.
	Any bool `json:"any"`
	// Optional says that the key may be absent.
	Optional bool `json:"optional"`
}

// valueForm is a pattern as a list of steps, each of which reads a byte.
type valueForm []formStep

type formStep struct {
	literal           byte
	wildcard, repeats bool
	// excludes holds the bytes that a wildcard does not take.
	excludes string
}

func (c KeyChoices) parsedForms() []valueForm {
	if c.Any {
		return []valueForm{parseValueForm(wildcardOne+wildcardMany, "")}
	}
	forms := make([]valueForm, len(c.Forms))
	for i, text := range c.Forms {
		for j, part := range strings.Split(text, "**") {
			if j > 0 {
				forms[i] = append(forms[i], parseValueForm(wildcardMany, ":")...)
			}
			forms[i] = append(forms[i], parseValueForm(markWildcards.Replace(part), ":/")...)
		}
	}
	return forms
}

// parseValueForm reads a pattern whose wildcards are marked.
func parseValueForm(pattern, excludes string) valueForm {
	form := make(valueForm, len(pattern))
	for i := range len(pattern) {
		many, one := pattern[i] == wildcardMany[0], pattern[i] == wildcardOne[0]
		form[i] = formStep{literal: pattern[i], wildcard: many || one, repeats: many, excludes: excludes}
	}
	return form
}

// from returns the steps that may come next at position i, as a * may take nothing.
func (f valueForm) from(i int) []int {
	positions := []int{i}
	for ; i < len(f) && f[i].repeats; i++ {
		positions = append(positions, i+1)
	}
	return positions
}

func (f valueForm) advance(positions []int, b byte) []int {
	var next []int
	for _, i := range positions {
		switch {
		case i == len(f), f[i].wildcard && strings.IndexByte(f[i].excludes, b) >= 0:
		case f[i].repeats:
			next = append(next, f.from(i)...)
		case f[i].wildcard || f[i].literal == b:
			next = append(next, f.from(i+1)...)
		}
	}
	slices.Sort(next)
	return slices.Compact(next)
}

// distinctValues returns the shortest value of the form for each subset of patterns
// that one value can match. It runs the form and the patterns side by side as
// automata, breadth first, and reports whether it saw every state.
func (f valueForm) distinctValues(patterns []string) (values []string, complete bool) {
	type state struct {
		value string
		// positions holds the form's, and then each pattern's.
		positions [][]int
	}
	all, start := []valueForm{f}, state{positions: [][]int{f.from(0)}}
	for _, pattern := range patterns {
		form := parseValueForm(pattern, "")
		all, start.positions = append(all, form), append(start.positions, form.from(0))
	}
	visited, subsets := map[string]bool{}, map[string]bool{}
	for queue := []state{start}; len(queue) > 0; queue = queue[1:] {
		if len(visited) > maxFormStates {
			return values, false
		}
		current := queue[0]
		matched := make([]bool, len(all))
		for i, form := range all {
			matched[i] = slices.Contains(current.positions[i], len(form))
		}
		if subset := fmt.Sprint(matched); matched[0] && !subsets[subset] {
			subsets[subset] = true
			values = append(values, current.value)
		}
		for _, b := range bytesWorthTrying(all, current.positions) {
			if len(f.advance(current.positions[0], b)) == 0 {
				continue
			}
			next := state{value: current.value + string([]byte{b})}
			for i, form := range all {
				next.positions = append(next.positions, form.advance(current.positions[i], b))
			}
			if id := fmt.Sprint(next.positions); !visited[id] {
				visited[id] = true
				queue = append(queue, next)
			}
		}
	}
	return values, true
}

// bytesWorthTrying returns those that some form expects next, after one that
// stands for all the others.
func bytesWorthTrying(forms []valueForm, positions [][]int) []byte {
	var expected []byte
	for i, form := range forms {
		for _, at := range positions[i] {
			if at < len(form) && !form[at].wildcard && !slices.Contains(expected, form[at].literal) {
				expected = append(expected, form[at].literal)
			}
		}
	}
	for _, b := range []byte("xyzabcdefghijklmnopqrstuvw0123456789-_.") {
		if !slices.Contains(expected, b) {
			return slices.Insert(expected, 0, b)
		}
	}
	return expected
}
