//go:build hadoop && long

package statuspage_test

import (
	"fmt"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/yarnam/yarnam/internal/test/browser"
	"github.com/yarnam/yarnam/master"
)

// TestOpenStderrFollowsItsTry refreshes while rows change places, and a try becomes an earlier one. It needs Chromium, and no Hadoop.
func TestOpenStderrFollowsItsTry(t *testing.T) {
	w := newWorld(t, true)
	flaky := spec("flaky", forever, 0)
	flaky.Retry = master.Retry{Failures: 5, Backoff: time.Millisecond}
	w.start(spec("first", forever, 0))
	task := w.start(flaky)
	server := httptest.NewServer(w.page)
	defer server.Close()
	tab := browser.Start(t, "127.0.0.1")
	tab.Open(server.URL + "?refresh=1")
	fail := func(try int) {
		tab.Await(fmt.Sprintf(`$("#tasks tr[data-key=flaky] .run[data-key='%d']").innerText.includes("running")`, try))
		w.must(task.Fail(t.Context(), try, fmt.Sprint("probe ", try)))
	}
	const open = `$$("pre").filter(e => e.checkVisibility()).map(e => e.innerText.split("\n")[0])`

	fail(1)
	tab.Click(`details[data-key="1 flaky"] summary`)
	fail(2)
	w.must(w.m.Task("first").Stop(t.Context()))
	tab.Await(`$(".earlier") && $$("#tasks .name").map(e => e.innerText) == "flaky,first"`)
	w.equal("what is open", tab.Text(open), "probe 1")

	tab.Click(".earlier summary")
	fail(3)
	tab.Await(`$(".earlier summary").innerText == "2 earlier tries"`)
	w.equal("what is open once the list has been closed", tab.Text(open), "")

	server.Close()
	tab.Await(`$("#stale").checkVisibility()`)
}
