package awstest

import (
	"fmt"
	"html"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/karpaudit/karpaudit/internal/lists"
)

type (
	// xml is markup, as opposed to text that needs escaping.
	xml string
	// object is a JSON object.
	object = map[string]any
)

type refusal struct {
	status        int
	code, message string
}

func notFound(code, name string) refusal {
	return refusal{http.StatusNotFound, code, name + " was not found"}
}

func element(name string, children ...xml) xml {
	return xml("<"+name+">") + join(children...) + xml("</"+name+">")
}

func join(parts ...xml) xml {
	var joined strings.Builder
	for _, part := range parts {
		joined.WriteString(string(part))
	}
	return xml(joined.String())
}

// field is left out if its value is empty.
func field(name string, value any) xml {
	if when, ok := value.(time.Time); ok {
		value = when.UTC().Format(time.RFC3339)
	}
	if value == "" {
		return ""
	}
	return element(name, text(fmt.Sprint(value)))
}

func text(s string) xml { return xml(html.EscapeString(s)) }

func list[T any](name, itemName string, items []T, render func(T) xml) xml {
	return element(name, lists.Map(items, func(item T) xml { return element(itemName, render(item)) })...)
}

func (r *request) reply(w http.ResponseWriter, answer any, cut bool) {
	status := http.StatusOK
	switch a := answer.(type) {
	case refusal:
		status, answer = a.status, r.envelop(a)
	case xml:
		if r.service != "ec2" {
			a = element(r.operation+"Result", a)
		}
		answer = element(r.operation+"Response", a)
	}
	var body []byte
	if markup, ok := answer.(xml); ok {
		body = []byte(markup)
	} else {
		fields, _ := answer.(object)
		maps.DeleteFunc(fields, func(_ string, value any) bool { return value == "" })
		body, _ = json.Marshal(fields)
	}
	w.Header().Set("X-Amzn-Requestid", "0f5ae1d2-request")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	if cut {
		body = body[:len(body)/2]
	}
	_, _ = w.Write(body) // the client may have given up
}

func (r *request) envelop(refused refusal) any {
	detail := element("Error", field("Code", refused.code), field("Message", refused.message))
	switch r.service {
	case "ec2":
		return element("Response", element("Errors", detail))
	case "iam", "sts":
		return element("ErrorResponse", detail)
	}
	return object{"__type": refused.code, "message": refused.message}
}
