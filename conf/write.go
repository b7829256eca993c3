package conf

import (
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"slices"
)

// WriteXML writes what c holds beyond Hadoop's defaults as one site file, with references left
// unexpanded. Save it as yarn-site.xml: no defaults are loaded after that file, so it can carry
// the keys of the others too. It holds any passwords that c does.
func (c *Config) WriteXML(w io.Writer) error {
	// The attribute form is the only one that can express an empty value.
	type property struct {
		Name  string `xml:"name,attr"`
		Value string `xml:"value,attr"`
	}
	var site struct {
		XMLName    xml.Name   `xml:"configuration"`
		Properties []property `xml:"property"`
	}
	for _, key := range slices.Sorted(maps.Keys(c.settings)) {
		if s := c.settings[key]; s.source != "" {
			site.Properties = append(site.Properties, property{key, s.value})
		}
	}
	text, err := xml.MarshalIndent(site, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	if err != nil {
		return fmt.Errorf("conf: writing a site file: %w", err)
	}
	return nil
}
