package gpucore

// #include "bridge.h"
import "C"

import "fmt"

// mapSlice converts each of a list's values.
func mapSlice[To, From any](values []From, convert func(From) To) []To {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = convert(value)
	}
	return converted
}

func flagIf(set bool, flag C.uint32_t) C.uint32_t {
	if set {
		return flag
	}
	return 0
}

// nameOf names one of the constants that count from 0. Any other value is given as what and its number.
func nameOf(what string, value int, names ...string) string {
	if value < 0 || value >= len(names) {
		return fmt.Sprint(what, " ", value)
	}
	return names[value]
}
