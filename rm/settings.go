package rm

import (
	"bytes"

	"github.com/yarnam/yarnam/internal/auth/krb"
	"github.com/yarnam/yarnam/internal/storage/stage"
	"github.com/yarnam/yarnam/internal/wire/amenv"
	"github.com/yarnam/yarnam/records"
)

// stagedSettings are the submitter's settings, for containers whose nodes may have others or none.
// Either file may be zero.
type stagedSettings struct{ site, krb5Conf records.LocalResource }

// settingsParcels returns the settings to stage. They hold no secret, and are cached: a node that has all
// of a container's files starts it without a localizer, which on a secure cluster is a JVM.
func (c *Client) settingsParcels(p *plan) ([]parcel, error) {
	if p.Unmanaged && isLocalFile(p.StagingDir) && !c.onLoopback() {
		return nil, nil // no node could fetch them, and this AM has them already
	}
	var text bytes.Buffer
	if err := c.dialer.Config().Portable().WriteXML(&text); err != nil {
		return nil, err
	}
	site, err := stage.Bytes("site.xml", text.Bytes())
	parcels := []parcel{{amenv.SiteLink, site, true}}
	if err != nil || !c.dialer.Secure() || p.Unmanaged {
		return parcels, err
	}
	portable, err := krb.PortableConfig(c.dialer.Getenv)
	if err != nil || len(portable) == 0 {
		return parcels, err
	}
	krb5Conf, err := stage.Bytes("krb5.conf", portable)
	return append(parcels, parcel{amenv.Krb5ConfLink, krb5Conf, true}), err
}

// addTo gives the settings to the AM, but for those that Spec.Env replaces.
func (s stagedSettings) addTo(lc *records.LaunchContext) {
	amenv.AddSite(lc, s.site)
	const variable = "KRB5_CONFIG"
	if s.krb5Conf.URL != "" && lc.Env[variable] == "" {
		// The node's own file comes second, for KDCs that it knows by other names.
		lc.Files[amenv.Krb5ConfLink], lc.Env[variable] = s.krb5Conf, "$PWD/"+amenv.Krb5ConfLink+":${KRB5_CONFIG:-/etc/krb5.conf}"
	}
}
