package statuspage

import (
	"encoding"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// fieldsOf adds the names of the fields of each kind of object in the JSON of t.
func fieldsOf(t reflect.Type, objects map[string][]string) {
	switch {
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
	case t.Kind() == reflect.Pointer, t.Kind() == reflect.Slice:
		fieldsOf(t.Elem(), objects)
	case t.Kind() == reflect.Struct && objects[t.Name()] == nil:
		for field := range t.Fields() {
			if field.IsExported() {
				name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				objects[t.Name()] = append(objects[t.Name()], name)
				fieldsOf(field.Type, objects)
			}
		}
	}
}

// TestFieldNamesAreKeptAndDocumented guards a promise: a name may be added to
// this list, and none may leave it.
func TestFieldNamesAreKeptAndDocumented(t *testing.T) {
	want := map[string]string{
		"report": "application attempt opened time progress counts forgotten tasks pending excluded lost_nodes recovery timeline summaries " +
			"retrying failed_tries interrupted_tries inherited rm_silent_since",
		"summaryReport":  "kind name state troubled figures tables",
		"figureReport":   "name help value",
		"tableReport":    "title columns total items",
		"taskList":       "total items",
		"taskReport":     "name state unclaimed try failures interruptions node container log_url started exited exit error ask wait tries",
		"exitReport":     "try outcome reason code diagnostics summary",
		"waitReport":     "since reason next_try",
		"tryList":        "total items",
		"listedTry":      "try state node container log_url started exited reason code summary diagnostics",
		"askReport":      "age_seconds reason",
		"exclusionList":  "total items",
		"exclusion":      "place cause until",
		"loss":           "node reason health start end tries",
		"recoveryReport": "succeeded_before adopted ended awaited released",
		"sample":         "total items",
		"recovered":      "task try node container exit",
		"timeline":       "start end step_seconds steps restarts nodes lanes dropped",
		"stepReport":     "start running failed interrupted",
		"restart":        "attempt time",
		"lane":           "node total items running",
		"tryReport":      "task try state reason started exited log_url",
	}
	manual, err := os.ReadFile("../../docs/status-page.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(manual), "\n## JSON\n")
	documented := regexp.MustCompile("`[a-z_]+`").FindAllString(section, -1)
	objects, got := map[string][]string{}, map[string]string{}
	fieldsOf(reflect.TypeFor[report](), objects)
	for object, names := range objects {
		got[object] = strings.Join(names, " ")
		for _, name := range names {
			if !slices.Contains(documented, "`"+name+"`") {
				t.Errorf("the manual lacks the field %q of %s", name, object)
			}
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("fields (-want +got):\n%s", diff)
	}
}
