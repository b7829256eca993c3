package conf

// mapReduceStagingKey names the directory below which a site lets its users stage their jobs.
const mapReduceStagingKey = "yarn.app.mapreduce.am.staging-dir"

// borrowFromMapReduce takes the one setting of mapred-site.xml that concerns other applications too. The yarn
// command does not read that file, so a fault in it is no error.
func (l *loader) borrowFromMapReduce() {
	path, ok := find("mapred-site.xml", l.dirs)
	if !ok {
		return
	}
	mapReduce := newLoader(l.dirs)
	if mapReduce.read(path) != nil {
		return
	}
	if s, ok := mapReduce.settings[mapReduceStagingKey]; ok {
		l.set(mapReduceStagingKey, s)
	}
}
