package records

// A FinalStatus is an application's own verdict on its run.
type FinalStatus int

// The verdicts. FinalUndefined stands until the application has finished.
const (
	FinalUndefined FinalStatus = iota
	FinalSucceeded
	FinalFailed
	FinalKilled
	FinalEnded // over, with no verdict
)

// String returns the name that YARN shows, such as SUCCEEDED.
func (s FinalStatus) String() string {
	return enumName(s, "FinalStatus", []string{"UNDEFINED", "SUCCEEDED", "FAILED", "KILLED", "ENDED"})
}
