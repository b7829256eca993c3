// Package browser lets a test use a page in headless Chromium, with a mouse and a keyboard.
package browser

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image/png"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// A Tab shows one page at a time. Its methods fail the test if the browser does.
type Tab struct {
	*devtools
	session string
}

// Start returns a blank tab of 1200 by 900 pixels, in a browser that can reach only the given hosts. The test
// fails if a page throws an exception, or if its security policy blocks anything.
func Start(t testing.TB, hosts ...string) *Tab {
	t.Helper()
	tab := &Tab{devtools: launch(t, hosts)}
	var made struct{ TargetID, SessionID string }
	tab.must(tab.call("", "Target.createTarget", params{"url": "about:blank"}, &made))
	tab.must(tab.call("", "Target.attachToTarget", params{"targetId": made.TargetID, "flatten": true}, &made))
	tab.session = made.SessionID
	tab.do("Runtime.enable", params{})
	tab.do("Log.enable", params{})
	tab.do("Emulation.setFocusEmulationEnabled", params{"enabled": true})
	tab.Resize(1200, 900)
	t.Cleanup(func() {
		for _, complaint := range tab.complaints {
			t.Errorf("the browser complained: %s", complaint)
		}
	})
	return tab
}

func (b *Tab) do(method string, args params) {
	b.t.Helper()
	b.must(b.call(b.session, method, args, nil))
}

// Resize sets the size of the screen.
func (b *Tab) Resize(width, height int) {
	b.t.Helper()
	b.do("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
}

// Prefer sets the colour scheme, "light" or "dark".
func (b *Tab) Prefer(scheme string) {
	b.t.Helper()
	b.do("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}})
}

// DisableScripts does so for the pages that are loaded from now on. The tab's own methods go on working.
func (b *Tab) DisableScripts(disable bool) {
	b.t.Helper()
	b.do("Emulation.setScriptExecutionDisabled", params{"value": disable})
}

// Open loads a page anew.
func (b *Tab) Open(address string) {
	b.t.Helper()
	for _, address := range []string{"about:blank", address} {
		b.do("Page.navigate", params{"url": address})
		b.Await(fmt.Sprintf(`(location.href == "about:blank") == %v`, address == "about:blank"))
	}
}

// evaluate runs a JavaScript expression, in which $ and $$ find the first and all matches of a selector.
func (b *Tab) evaluate(expression string, value any) error {
	b.t.Helper()
	var reply struct {
		Result struct {
			Value       json.RawMessage
			Description string
		}
		ExceptionDetails *struct{}
	}
	// The block hides a page's own $, such as jQuery's on Hadoop's pages.
	const prelude = `{const $ = s => document.querySelector(s), $$ = s => [...document.querySelectorAll(s)];`
	args := params{"expression": prelude + expression + "}", "returnByValue": true}
	if err := b.call(b.session, "Runtime.evaluate", args, &reply); err != nil {
		return err
	}
	if reply.ExceptionDetails != nil {
		return fmt.Errorf("%s: %s", expression, reply.Result.Description)
	}
	return json.Unmarshal(reply.Result.Value, value)
}

// Text returns the value of a JavaScript expression, in which $ and $$ find the first and all matches of a selector.
func (b *Tab) Text(expression string) (text string) {
	b.t.Helper()
	b.must(b.evaluate("String("+expression+")", &text))
	return text
}

// Await waits until an expression like that of [Tab.Text] holds on a loaded page.
func (b *Tab) Await(condition string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		var holds bool
		err := b.evaluate(`document.readyState == "complete" && Boolean(`+condition+`)`, &holds) // it fails between pages
		if holds {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("%s does not come to hold (%v) on %s", condition, err, b.Text(`location.href + "\n" + document.body.innerText`))
		}
	}
}

// Click scrolls to the first match of a selector, and clicks its beginning.
func (b *Tab) Click(selector string) {
	b.t.Helper()
	b.Await(fmt.Sprintf("$(%q)", selector))
	var at struct{ X, Y float64 }
	b.must(b.evaluate(fmt.Sprintf(`(e => (e.scrollIntoView({block: "center"}), e.getClientRects()[0].toJSON()))($(%q))`, selector), &at))
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		b.do("Input.dispatchMouseEvent", params{"type": kind, "x": at.X + 6, "y": at.Y + 6, "button": "left", "clickCount": 1})
	}
}

// Type types where the focus is. A tab and a newline stand for the keys Tab and Enter.
func (b *Tab) Type(text string) {
	b.t.Helper()
	for _, r := range text {
		key := params{"key": string(r), "text": string(r)}
		switch r {
		case '\t':
			key = params{"key": "Tab", "windowsVirtualKeyCode": '\t'}
		case '\n':
			key = params{"key": "Enter", "windowsVirtualKeyCode": '\r', "text": "\r"}
		}
		for _, key["type"] = range []string{"keyDown", "keyUp"} {
			b.do("Input.dispatchKeyEvent", key)
		}
	}
}

// Screenshot counts the pixels of the whole page by their colour, as 0xRRGGBB. The picture is kept as
// name.png if the test is run with -artifacts.
func (b *Tab) Screenshot(name string) map[uint32]int {
	b.t.Helper()
	var clip params
	b.must(b.evaluate(`({x: 0, y: 0, scale: 1, width: innerWidth, height: document.documentElement.scrollHeight})`, &clip))
	var shot struct{ Data []byte }
	b.must(b.call(b.session, "Page.captureScreenshot", params{"captureBeyondViewport": true, "clip": clip}, &shot))
	b.must(os.WriteFile(filepath.Join(b.t.ArtifactDir(), name+".png"), shot.Data, 0o600))
	picture, err := png.Decode(bytes.NewReader(shot.Data))
	b.must(err)
	pixels := map[uint32]int{}
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			red, green, blue, _ := picture.At(x, y).RGBA()
			pixels[red>>8<<16|green>>8<<8|blue>>8]++
		}
	}
	return pixels
}
