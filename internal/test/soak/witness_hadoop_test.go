//go:build hadoop && long

package soak_test

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/soak"
)

// sight asks the active RM about the application. Unlike Cluster.REST it may
// fail, as an RM can be struck at any moment.
func (r *run) sight() (soak.Entry, error) {
	var errs error
	for _, rm := range []hadoop.Daemon{hadoop.RM1, hadoop.RM2} {
		e, err := sight(r.cluster.Setting("yarn.resourcemanager.webapp.address."+string(rm)), r.app)
		if err == nil {
			return e, nil
		}
		errs = errors.Join(errs, err)
	}
	return soak.Entry{}, errs
}

func sight(address, id string) (soak.Entry, error) {
	url := "http://" + address + "/ws/v1/cluster/apps/" + id
	app, err := get[struct {
		FinalStatus string `xml:"finalStatus"`
		Diagnostics string `xml:"diagnostics"`
		Asks        []int  `xml:"resourceRequests>numContainers"`
	}](url)
	if err != nil {
		return soak.Entry{}, err
	}
	e := soak.Entry{Event: soak.Sighted, Sighting: soak.Sighting{FinalStatus: app.FinalStatus}}
	if app.FinalStatus != "UNDEFINED" {
		e.Note = app.Diagnostics
		return e, nil
	}
	for _, n := range app.Asks {
		e.Sighting.Pending += n
	}
	attempts, err := get[struct {
		IDs []int `xml:"appAttempt>id"`
	}](url + "/appattempts")
	if err != nil {
		return soak.Entry{}, err
	}
	attempt := fmt.Sprintf("%s_%06d", strings.Replace(id, "application", "appattempt", 1), slices.Max(append(attempts.IDs, 1)))
	held, err := get[struct {
		IDs []string `xml:"container>containerId"`
	}](url + "/appattempts/" + attempt + "/containers")
	e.Sighting.Containers = held.IDs
	return e, err
}

// get asks for XML, as the shape of the RM's JSON can depend on a list's length.
func get[T any](url string) (reply T, err error) {
	client := http.Client{
		Timeout:       5 * time.Second,
		Transport:     &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return errors.New("it is the standby") },
	}
	req, err := http.NewRequest(http.MethodGet, url+"?user.name="+hadoop.Admin, nil)
	if err != nil {
		return reply, err
	}
	req.Header.Set("Accept", "application/xml")
	resp, err := client.Do(req)
	if err != nil {
		return reply, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return reply, fmt.Errorf("GET %s: %s", url, resp.Status)
	}
	err = xml.NewDecoder(resp.Body).Decode(&reply)
	return reply, err
}

// runningTries returns the containers whose try still has a process.
func runningTries(entries []soak.Entry) (containers []string) {
	for _, e := range entries {
		if (e.Event == soak.Began || e.Event == soak.MovedIn) && runs(e) {
			containers = append(containers, e.Container)
		}
	}
	return containers
}

// runs reports whether the process that wrote an entry is still there.
func runs(e soak.Entry) bool {
	environ, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", e.PID))
	return err == nil && bytes.Contains(environ, []byte("CONTAINER_ID="+e.Container+"\x00"))
}
