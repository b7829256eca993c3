// Package convert translates between the values of package records and the messages of package pb.
//
// For a type X there is XToPB and XFromPB. Every FromPB function accepts nil, and messages with
// unset fields, and treats an unset field as Hadoop does. Results may share byte and string
// slices with the argument. [AllocateReply] goes from the wire to records without the messages.
package convert

// All applies a conversion to each element. It returns nil for none.
func All[From, To any](from []From, convert func(From) To) []To {
	if len(from) == 0 {
		return nil
	}
	to := make([]To, len(from))
	for i, v := range from {
		to[i] = convert(v)
	}
	return to
}
