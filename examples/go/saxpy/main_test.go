package main

import _ "example.com/gpucore/examples/go/internal/testdevice"

func Example() {
	main()
	// Output: [2 4 6 8]
}
