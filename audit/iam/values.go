package iam

import (
	"iter"
	"slices"
	"strings"
	"unicode"
)

// maxPatternStates bounds the states that one walk over some patterns visits.
const maxPatternStates = 4096

// valuePattern is a set of strings that a policy tells from the rest.
type valuePattern struct {
	// text has its wildcards marked.
	text     string
	foldCase bool
	// byField keeps a wildcard in an ARN's first five fields from matching a colon.
	byField bool
}

func (p valuePattern) isLiteral() bool {
	return !p.foldCase && !strings.Contains(p.text, wildcardMany) && !strings.Contains(p.text, wildcardOne)
}

// valueSpace lists strings so that, for every combination of its patterns that
// some string matches, one such string is listed.
type valueSpace struct {
	patterns []valuePattern
	// required are groups of patterns. Only strings that match one of each group matter.
	required [][]valuePattern
	// truncated is set once a listing has stopped at maxPatternStates.
	truncated bool
}

// values yields the strings that read best first, and the rest only if asked for more.
func (v *valueSpace) values(yield func(string) bool) {
	for _, group := range v.required {
		if !slices.ContainsFunc(group, func(p valuePattern) bool { return !p.isLiteral() }) {
			_ = yieldFilled(group, yield) && yield("")
			return
		}
	}
	all := append(slices.Concat(v.required...), v.patterns...)
	unlisted := placeholder
	for slices.Contains(all, valuePattern{text: unlisted}) {
		unlisted += "x"
	}
	if !yieldFilled(slices.Concat(v.required...), yield) || !yield(unlisted) || !yieldFilled(v.patterns, yield) || !yield("") {
		return
	}
	if slices.ContainsFunc(all, func(p valuePattern) bool { return !p.isLiteral() && p.text != wildcardMany }) {
		v.walk(yield)
	}
}

func yieldFilled(patterns []valuePattern, yield func(string) bool) bool {
	for _, p := range patterns {
		if !yield(fillWildcards.Replace(p.text)) {
			return false
		}
	}
	return true
}

// walk matches all the patterns at once, a character at a time, and yields the
// shortest string that leads to each distinct state.
func (v *valueSpace) walk(yield func(string) bool) {
	a := newAutomaton(v)
	type visit struct {
		text      string
		positions []int32
	}
	queue := []visit{{"", a.start}}
	seen := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		for c := range a.alphabet(queue[0].positions) {
			next := visit{queue[0].text + string(c), a.advance(queue[0].positions, c)}
			id := string(next.positions)
			if seen[id] || !a.canMeetRequired(next.positions) {
				continue
			}
			if len(seen) == maxPatternStates {
				v.truncated = true
				return
			}
			if !yield(next.text) {
				return
			}
			seen[id], queue = true, append(queue, next)
		}
	}
}

// automaton holds patterns end to end. A state is the sorted positions that are still in play.
type automaton struct {
	symbols []symbol
	start   []int32
	groups  int
}

type symbolKind uint8

const (
	endOfPattern symbolKind = iota
	character
	anyCharacter
	anyRun
)

type symbol struct {
	kind              symbolKind
	character         rune
	foldCase, noColon bool
	// group numbers its required group from 1, and is 0 for the other patterns.
	group int
}

func newAutomaton(v *valueSpace) *automaton {
	a := &automaton{groups: len(v.required)}
	for group, patterns := range append([][]valuePattern{v.patterns}, v.required...) {
		for _, p := range patterns {
			first := int32(len(a.symbols)) //nolint:gosec // Policies are a few kilobytes long.
			a.add(p, group)
			a.start = a.enter(a.start, first)
		}
	}
	return a
}

func (a *automaton) add(p valuePattern, group int) {
	colons := 0
	for i, c := range p.text {
		s := symbol{kind: character, character: c, foldCase: p.foldCase, noColon: p.byField && colons < resourceField, group: group}
		switch p.text[i] {
		case wildcardMany[0]:
			s.kind = anyRun
		case wildcardOne[0]:
			s.kind = anyCharacter
		case ':':
			colons++
		}
		a.symbols = append(a.symbols, s)
	}
	a.symbols = append(a.symbols, symbol{group: group})
}

// enter adds a position and, since a run may be empty, those after each run that follows.
func (a *automaton) enter(positions []int32, at int32) []int32 {
	for ; a.symbols[at].kind == anyRun; at++ {
		positions = append(positions, at)
	}
	return append(positions, at)
}

func (a *automaton) advance(positions []int32, c rune) []int32 {
	var next []int32
	for _, at := range positions {
		switch s := a.symbols[at]; {
		case s.kind == endOfPattern:
		case s.kind == character:
			if s.character == c || (s.foldCase && unicode.ToLower(s.character) == unicode.ToLower(c)) {
				next = a.enter(next, at+1)
			}
		case s.noColon && c == ':':
		case s.kind == anyRun:
			next = a.enter(next, at)
		default:
			next = a.enter(next, at+1)
		}
	}
	slices.Sort(next)
	return slices.Compact(next)
}

// alphabet yields each character that a state tells apart, and one that stands for all others.
func (a *automaton) alphabet(positions []int32) iter.Seq[rune] {
	var named []rune
	for _, at := range positions {
		switch s := a.symbols[at]; {
		case s.kind == character && s.foldCase:
			named = append(named, unicode.ToLower(s.character), unicode.ToUpper(s.character))
		case s.kind == character:
			named = append(named, s.character)
		case s.noColon:
			named = append(named, ':')
		}
	}
	other := 'x'
	for slices.Contains(named, other) || !unicode.IsLetter(other) {
		other++
	}
	slices.Sort(named)
	return slices.Values(append([]rune{other}, slices.Compact(named)...))
}

func (a *automaton) canMeetRequired(positions []int32) bool {
	// Positions are sorted, so their groups come in order.
	reached := 0
	for _, at := range positions {
		if a.symbols[at].group == reached+1 {
			reached++
		}
	}
	return reached == a.groups
}
