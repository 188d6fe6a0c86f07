package redact

import (
	"crypto/sha256"
	_ "embed"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

//go:embed vocabulary.txt
var vocabularyText string

var vocabulary = sync.OnceValue(func() map[string]bool {
	words := map[string]bool{}
	for line := range strings.Lines(vocabularyText) {
		line, _, _ = strings.Cut(line, "#")
		for word := range strings.FieldsSeq(line) {
			words[word] = true
		}
	}
	return words
})

// A word is a run of anything but ASCII's spaces and punctuation. Those stay, and with them
// the shape of every ARN, path and wildcard.
const wordSyntax = `[0-9A-Za-z\x{80}-\x{10FFFF}]+`

var (
	word = regexp.MustCompile(wordSyntax)
	// wordOrPublicPhrase captures what is not public. The phrases have words of their own that are too many to list.
	wordOrPublicPhrase = regexp.MustCompile(strings.Join([]string{
		`\barn:aws[a-z-]*:iam::aws:policy/[\w+=,.@/-]+`,     // a policy of AWS's
		`\barn:(?:aws[a-z-]*|\*):[a-z0-9-]+:`,               // the service in an ARN
		`\$\{(?:aws|ec2|eks|iam|kms|s3|saml|sts):[A-Za-z]+`, // a policy variable, up to any tag key
		`\b(\d{1,3}(?:\.\d{1,3}){2}\.[\d*]+)`,               // an IPv4 address, whose end may look like a version
		`\bv?[01]\.\d{1,2}(?:\.\d{1,2})?\b`,                 // a version of Karpenter, Kubernetes or an add-on
		`(` + wordSyntax + `)`,
	}, "|"))
	// A single character, a zone's ending and zeros name nothing.
	tooPlainToName = regexp.MustCompile(`^(?:[0-9a-z]|\d[a-z]|0+)$`)
	hexID          = regexp.MustCompile(`^[0-9a-f]{8,}$`)
)

// minPart is the length of the shortest word that is recognised inside a longer one.
const minPart = 3

// Text replaces each word that is not in the vocabulary.
func (r *Redactor) Text(text string) string {
	redacted, known := r.texts[text]
	if !known {
		redacted = r.replaceWords(text)
		r.texts[text] = redacted
	}
	return redacted
}

func (r *Redactor) replaceWords(text string) string {
	replace := func(name string) string { return inCaseOf(name, r.pseudonym(strings.ToLower(name))) }
	var out strings.Builder
	end := 0
	for _, match := range wordOrPublicPhrase.FindAllStringSubmatchIndex(text, -1) {
		if isAddress, isWord := match[2] >= 0, match[4] >= 0; isAddress || isWord {
			from, to := match[0], match[1]
			out.WriteString(text[end:from])
			if isWord {
				out.WriteString(replace(text[from:to]))
			} else {
				out.WriteString(word.ReplaceAllStringFunc(text[from:to], replace))
			}
			end = to
		}
	}
	return out.String() + text[end:]
}

// Restore undoes Text.
func (r *Redactor) Restore(text string) string {
	return word.ReplaceAllStringFunc(text, func(pseudonym string) string {
		if original, ok := r.originals[strings.ToLower(pseudonym)]; ok {
			return inCaseOf(pseudonym, original)
		}
		return pseudonym
	})
}

// inCaseOf gives a lower-case word the capitals of another of its length, so that words
// which differ only in case still do.
func inCaseOf(model, lower string) string {
	runes := []rune(lower)
	for i, c := range []rune(model) {
		if unicode.IsUpper(c) {
			runes[i] = unicode.ToUpper(runes[i])
		}
	}
	return string(runes)
}

func (r *Redactor) pseudonym(word string) string {
	pseudonym, known := r.pseudonyms[word]
	if !known {
		pseudonym = word
		if !isPublic(word) {
			pseudonym = r.replaceParts(word)
			r.originals[pseudonym] = word
		}
		r.pseudonyms[word] = pseudonym
	}
	return pseudonym
}

func isPublic(word string) bool { return vocabulary()[word] || tooPlainToName.MatchString(word) }

// replaceParts keeps what a pattern or a rule may look for inside a word: the words of the
// vocabulary that it begins with, as in KarpenterNodeBlue, and what follows a wildcard.
func (r *Redactor) replaceParts(word string) string {
	for n := len(word); n >= minPart; n-- {
		if vocabulary()[word[:n]] {
			return word[:n] + r.replaceParts(word[n:])
		}
	}
	for _, infix := range r.infixes {
		if i := strings.Index(word, infix); i > 0 {
			return r.replaceParts(word[:i]) + r.replaceParts(word[i:])
		}
	}
	pseudonym := r.encrypt(word)
	for len(word) > 1 && !isPublic(word) && isPublic(pseudonym) {
		pseudonym = r.encrypt(pseudonym) // or it would stand for two words
	}
	return pseudonym
}

// encrypt replaces each character by a permutation that the key and the characters before it
// choose. So words that begin alike still do, and prod* matches what it did. Length and the
// places of digits stay, and with them the size of a policy and the form of an ID.
func (r *Redactor) encrypt(word string) string {
	letters := "abcdefghijklmnopqrstuvwxyz"
	if hexID.MatchString(word) {
		letters = "abcdef"
	}
	var out strings.Builder
	for i, c := range word {
		alphabet := letters
		if unicode.IsDigit(c) {
			alphabet = "0123456789"
		}
		if i == 0 {
			alphabet = r.initialsLike(c, alphabet)
		}
		if place := strings.IndexRune(alphabet, c); place >= 0 {
			out.WriteByte(alphabet[r.random(word[:i]).Perm(len(alphabet))[place]])
		} else {
			const firstIdeograph, ideographs = 0x4E00, 20_000
			out.WriteRune(firstIdeograph + r.random(word[:i]+string(c)).Int32N(ideographs))
		}
	}
	return out.String()
}

// initialsLike returns the characters of an alphabet that may stand for the first of a word.
func (r *Redactor) initialsLike(first rune, alphabet string) string {
	if strings.ContainsRune(r.initials, first) {
		return string(first)
	}
	return string(slices.DeleteFunc([]rune(alphabet), func(c rune) bool { return strings.ContainsRune(r.initials, c) }))
}

// random returns numbers that the key and the text decide. They are valid until the next call.
func (r *Redactor) random(text string) *rand.Rand {
	r.mac.Reset()
	r.mac.Write([]byte(text))
	r.generator.Seed([sha256.Size]byte(r.mac.Sum(nil)))
	return rand.New(&r.generator) //nolint:gosec // ChaCha8 is a strong generator
}
