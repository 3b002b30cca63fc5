package main

import (
	"fmt"
	"strings"
	"testing"

	_ "example.com/gpucore/examples/go/internal/testdevice"
)

func TestEntropyOfKnownFiles(t *testing.T) {
	for text, bits := range map[string]string{
		"":                           "0.0000",
		"aaaa":                       "0.0000",
		"aab":                        "0.9183",
		strings.Repeat("abcd", 500):  "2.0000", // Whole pieces.
		strings.Repeat("aabcd", 777): "1.9219",
	} {
		var out strings.Builder
		if err := report(&out, strings.NewReader(text), make([]byte, 1000)); err != nil {
			t.Fatal(err)
		}
		want := fmt.Sprintf("size:    %d bytes\nentropy: %s bits per byte\n", len(text), bits)
		if !strings.Contains(out.String(), want) {
			t.Errorf("got\n%swant\n%s", &out, want)
		}
	}
}
