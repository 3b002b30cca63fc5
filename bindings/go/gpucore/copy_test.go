package gpucore_test

import (
	"slices"
	"testing"

	"example.com/gpucore/bindings/go/gpucore"
)

func TestRoundTripsOfEverySize(t *testing.T) {
	r := newRig(t)
	values := ramp[uint32](5<<20 + 3)
	for _, n := range []int{1, 63, 4097, 300_001, len(values) - 1} {
		roundTrip(r, values[1:1+n]...)
	}
	if staging := must(r.gpu.Info())(t).StagingMemory; staging > 128<<20 {
		t.Errorf("%d bytes are held for staging", staging)
	}
}

func TestCopyIsFinishedWithHostMemoryOnReturn(t *testing.T) {
	r := newRig(t)
	pinned := use(gpucore.AllocatePinned[uint32](r.gpu, 1<<20, 0))(t)
	for _, values := range [][]uint32{make([]uint32, 1<<20), pinned.Data()} {
		copy(values, ramp[uint32](len(values)))
		slice := use(gpucore.Upload(r.stream, values))(t)
		clear(values)
		holds(t, r.stream, slice, ramp[uint32](len(values))...)
	}
}

// Left to itself, cgo panics on a pointer into an allocation that holds Go pointers anywhere.
func TestHostMemoryBesideGoPointers(t *testing.T) {
	r := newRig(t)
	record := &struct {
		name   *string
		values [4]int32
	}{new(string), [4]int32{1, 2, 3, 4}}
	use(gpucore.Register(r.gpu, record.values[:], 0))(t)
	slice := use(gpucore.Upload(r.stream, record.values[:]))(t)
	ok(t, gpucore.KeepAlive(r.stream, gpucore.Host(record.values[:])))
	ok(t, gpucore.Download(r.stream, record.values[:2], must(slice.Range(2, 4))(t)))
	ok(t, gpucore.Copy(r.stream, must(gpucore.View(gpucore.Host(record.values[2:]), 2))(t), must(slice.Range(0, 2))(t)))
	equal(t, record.values, [4]int32{3, 4, 1, 2})
}

func TestLengthsMustAgree(t *testing.T) {
	r := newRig(t)
	slice := use(gpucore.Upload(r.stream, []int32{1, 2, 3}))(t)
	short := make([]int32, 2, 3)
	refused(t, gpucore.Download(r.stream, short, slice), gpucore.ErrArgument, "2 elements", "source 3")
	refused(t, gpucore.Copy(r.stream, slice, gpucore.Host(short)), gpucore.ErrArgument, "3 elements", "source 2")
	sameElements(t, short[:3], []int32{0, 0, 0})
}

func TestCopyKeepsItsDescriptionsOffTheHeap(t *testing.T) {
	r := newRig(t)
	slice, host := use(gpucore.Empty[int32](r.stream, 4))(t), gpucore.Host(make([]int32, 4))
	equal(t, testing.AllocsPerRun(10, func() { check(gpucore.Copy(r.stream, slice, host)) }), 0)
}

func TestOverlappingCopyReadsFirst(t *testing.T) {
	r := newRig(t)
	const n = 10_000
	slice := use(gpucore.Upload(r.stream, ramp[int32](n)))(t)
	ok(t, gpucore.Copy(r.stream, must(slice.Range(1, n))(t), must(slice.Range(0, n-1))(t)))
	want := append([]int32{0}, ramp[int32](n-1)...)
	holds(t, r.stream, slice, want...)

	ok(t, gpucore.Copy(r.stream, slice, must(must(gpucore.View(slice, n))(t).Step(0, n-1, n, -1))(t)))
	slices.Reverse(want)
	holds(t, r.stream, slice, want...)
}

func TestCopyAsyncNeverWaitsAndKeepsItsMemory(t *testing.T) {
	r := newRig(t)
	const n = 1000
	in := must(gpucore.AllocatePinned[int32](r.gpu, n, 0))(t)
	out := use(gpucore.AllocatePinned[int32](r.gpu, n, gpucore.Zeroed))(t)
	ok(t, must(gpucore.AllocatePinned[int32](r.gpu, n, 0))(t).Close()) // So that the pool need not grow below.
	slice := use(gpucore.Empty[int32](r.stream, n-1))(t)
	copy(in.Data(), ramp[int32](n))

	open := r.gate(r.stream)
	ok(t, gpucore.CopyAsync(r.stream, slice, gpucore.Host(in.Data()[1:])))
	ok(t, gpucore.CopyAsync(r.stream, gpucore.Host(out.Data()[1:]), slice))
	refused(t, gpucore.CopyAsync(r.stream, slice, gpucore.Host(make([]int32, n-1))), gpucore.ErrArgument, "pinned")
	ok(t, in.Close())
	use(gpucore.AllocatePinned[int32](r.gpu, n, gpucore.Zeroed))(t)
	open()
	ok(t, r.stream.Synchronize(t.Context()))
	sameElements(t, out.Data(), ramp[int32](n))
}

func TestFill(t *testing.T) {
	r := newRig(t)
	slice := use(gpucore.Zeros[[3]byte](r.stream, 4))(t)
	ok(t, gpucore.Fill(r.stream, must(slice.Range(1, 3))(t), [3]byte{1, 2, 3}))
	holds(t, r.stream, slice, [3]byte{}, [3]byte{1, 2, 3}, [3]byte{1, 2, 3}, [3]byte{})

	numbers := use(gpucore.Zeros[float64](r.stream, 6))(t)
	ok(t, gpucore.Fill(r.stream, must(must(gpucore.View(numbers, 2, 3))(t).Select(1, 1))(t), 2.5))
	holds(t, r.stream, numbers, 0, 2.5, 0, 0, 2.5, 0)
	refused(t, gpucore.Fill(r.stream, gpucore.Host([]int{0}), 1), gpucore.ErrArgument)
}

func TestCopyMany(t *testing.T) {
	r := newRig(t)
	const n = 100
	src := use(gpucore.Upload(r.stream, ramp[int32](n)))(t)
	dst := use(gpucore.Zeros[int32](r.stream, n))(t)
	pinned := use(gpucore.AllocatePinned[float32](r.gpu, 2, gpucore.Zeroed))(t)
	pairs := []gpucore.CopyPair{gpucore.Pair(pinned, use(gpucore.Upload(r.stream, []float32{1, 2}))(t))}
	for i := range n {
		pairs = append(pairs, gpucore.Pair(must(dst.Range(i, i+1))(t), must(src.Range(n-1-i, n-i))(t)))
	}

	refused(t, gpucore.CopyMany(r.stream, append(pairs, gpucore.Pair(dst, must(src.Range(0, 1))(t)))...), gpucore.ErrArgument)
	holds(t, r.stream, dst, make([]int32, n)...)

	ok(t, gpucore.CopyMany(r.stream))
	ok(t, gpucore.CopyMany(r.stream, pairs...))
	want := ramp[int32](n)
	slices.Reverse(want)
	holds(t, r.stream, dst, want...)
	sameElements(t, pinned.Data(), []float32{1, 2})
}

func TestOffsetsBeyondFourGiB(t *testing.T) {
	r := newRig(t)
	if r.device.IsCPU || r.device.Memory < 8<<30 {
		t.Skip("needs a GPU with 8 GiB")
	}
	options := &gpucore.AllocateOptions{Pool: use(r.gpu.NewPool(nil))(t)}
	large := use(gpucore.Allocate[byte](t.Context(), r.stream, 5<<30, options))(t)
	sparse := must(gpucore.StridedView(large, 0, []int{5}, []int{1 << 30}))(t)
	ok(t, gpucore.Copy(r.stream, sparse, gpucore.Host([]byte{1, 2, 3, 4, 5})))
	holds(t, r.stream, must(large.Range(4<<30, 4<<30+1))(t), 5)
	arrayHolds(t, r.stream, sparse, 1, 2, 3, 4, 5)
}
