package gpucore_test

import (
	"errors"
	"math"
	"slices"
	"sync/atomic"
	"testing"

	"example.com/gpucore/bindings/go/gpucore"
)

func roundTrip[T comparable](r *rig, values ...T) {
	r.t.Helper()
	holds(r.t, r.stream, use(gpucore.Upload(r.stream, values))(r.t), values...)
}

func TestElementTypes(t *testing.T) {
	r := newRig(t)
	roundTrip(r, true, false)
	roundTrip(r, math.MinInt, 3)
	roundTrip(r, complex(1, -2))
	roundTrip[gpucore.Float16](r, 0x3c00)
	roundTrip(r, [3]byte{1, 2, 3}, [3]byte{4, 5, 6})
	roundTrip(r, struct{ limbs [4]uint64 }{[4]uint64{1, 2, 3, math.MaxUint64}})

	refused(t, errorOf(gpucore.Empty[string](r.stream, 1)), gpucore.ErrArgument, "string", "pointers")
	refused(t, errorOf(gpucore.Upload(r.stream, []struct{ deep [2]struct{ p *int } }{{}})), gpucore.ErrArgument, "pointers")
	refused(t, errorOf(gpucore.AllocatePinned[any](r.gpu, 1, 0)), gpucore.ErrArgument, "pointers")
	refused(t, errorOf(gpucore.Register(r.gpu, [][]int{nil}, 0)), gpucore.ErrArgument, "pointers")
	refused(t, errorOf(gpucore.Empty[struct{}](r.stream, 1)), gpucore.ErrArgument, "0 bytes")
}

func TestHalvesAreNotIntegers(t *testing.T) {
	r := newRig(t)
	add := r.kernel("add")
	refused(t, r.stream.Launch(add, oneThread, nil, gpucore.Float16(1), 0), gpucore.ErrArgument, "argument 2")
	refused(t, r.stream.Launch(add, oneThread, nil, gpucore.BFloat16(1), 0), gpucore.ErrArgument, "argument 2")
	ok(t, r.stream.Launch(add, oneThread, nil, uint16(1), 0))
}

func TestImpossibleSizes(t *testing.T) {
	r := newRig(t)
	before := must(r.gpu.FreeMemory())(t)
	refused(t, errorOf(gpucore.Empty[byte](r.stream, -1)), gpucore.ErrArgument, "negative")
	refused(t, errorOf(gpucore.Empty[float64](r.stream, 1<<61)), gpucore.ErrArgument, "overflows")
	refused(t, errorOf(gpucore.Empty[byte](r.stream, 1<<44)), gpucore.ErrOutOfMemory)
	if free := must(r.gpu.FreeMemory())(t); free < before/2 {
		t.Errorf("the failed allocation left %d bytes free, of %d before", free, before)
	}
	roundTrip(r, 1, 2, 3)
}

func TestEmptySlices(t *testing.T) {
	r := newRig(t)
	empty := use(gpucore.Upload[float32](r.stream, nil))(t)
	equal(t, empty.Len(), 0)
	ok(t, gpucore.Fill(r.stream, empty, 1))
	ok(t, gpucore.Copy(r.stream, use(gpucore.Zeros[float32](r.stream, 0))(t), empty))
	ok(t, gpucore.CopyAsync(r.stream, empty, gpucore.Host[float32](nil)))
	ok(t, r.stream.Launch(r.kernel("saxpy"), gpucore.ForElements(0, 256), empty, empty, 2.0, 0))
	ok(t, gpucore.Download(r.stream, nil, empty))
}

func TestRangeAndReinterpret(t *testing.T) {
	r := newRig(t)
	bytes := use(gpucore.Upload(r.stream, ramp[byte](12)))(t)
	middle := must(bytes.Range(2, 10))(t)
	holds(t, r.stream, must(middle.Range(1, 3))(t), 3, 4)
	holds(t, r.stream, must(middle.Range(8, 8))(t))
	words := must(gpucore.Reinterpret[uint16](middle))(t)
	holds(t, r.stream, must(words.Range(1, 3))(t), 0x0504, 0x0706)
	equal(t, must(words.Native())(t), must(bytes.Native())(t)+2)
	equal(t, must(words.Device())(t), r.device.Device)

	for _, bounds := range [][2]int{{-1, 2}, {3, 2}, {0, 9}, {9, 9}} {
		refused(t, errorOf(middle.Range(bounds[0], bounds[1])), gpucore.ErrArgument, "8 elements")
	}
	refused(t, errorOf(gpucore.Reinterpret[[3]byte](middle)), gpucore.ErrArgument, "8 bytes", "[3]uint8")
	refused(t, errorOf(gpucore.Reinterpret[*int](middle)), gpucore.ErrArgument, "pointers")

	ok(t, errors.Join(middle.Close(), words.Close(), must(gpucore.View(bytes, 3, 4))(t).Close()))
	ok(t, gpucore.Fill(r.stream, bytes, 0))
	ok(t, bytes.Close())
	refused(t, gpucore.Fill(r.stream, words, 0), gpucore.ErrHandle)
}

func TestMemoryIsNotReusedWhileAnotherStreamNeedsIt(t *testing.T) {
	const n = 4099
	for _, access := range []string{"named", "unseen"} {
		t.Run(access, func(t *testing.T) {
			r := newRig(t)
			other := use(r.gpu.NewStream(nil))(t)
			dst := use(gpucore.Zeros[uint32](other, n+1))(t)
			part := must(dst.Range(0, n))(t)
			x := must(gpucore.Upload(r.stream, ramp[uint32](n)))(t)
			ok(t, r.stream.Synchronize(t.Context()))

			open := r.gate(other)
			if access == "named" {
				ok(t, gpucore.Copy(other, part, x))
			} else {
				alias := must(gpucore.Adopt[uint32](r.gpu, must(x.Native())(t), n, nil))(t)
				ok(t, errors.Join(gpucore.Copy(other, part, alias), gpucore.KeepAlive(other, x), x.Close()))
			}
			awaitCollection(t, "buffer", 4*n)

			next := use(gpucore.Empty[uint32](r.stream, n))(t)
			ok(t, gpucore.Fill(r.stream, next, 99))
			r.stream.Synchronize(shortly(t)) // Lets the fill run, unless it waits for the copy.
			open()
			holds(t, other, dst, append(ramp[uint32](n), 0)...)
			holds(t, r.stream, next, slices.Repeat([]uint32{99}, n)...)
		})
	}
}

func TestAdoptedMemoryIsReleasedOnceAfterItsWork(t *testing.T) {
	r := newRig(t)
	owner := use(gpucore.Zeros[uint32](r.stream, 4))(t)
	ok(t, gpucore.Fill(r.stream, owner, 1))
	var releases atomic.Int32
	options := &gpucore.AdoptOptions{Release: func() { releases.Add(1) }}
	refused(t, errorOf(gpucore.Adopt[uint32](nil, must(owner.Native())(t), 4, options)), gpucore.ErrHandle)
	adopted := must(gpucore.Adopt[uint32](r.gpu, must(owner.Native())(t)+4, 2, options))(t)

	open := r.gate(r.stream)
	ok(t, gpucore.Fill(r.stream, adopted, 5))
	ok(t, adopted.Close())
	equal(t, releases.Load(), 0)
	open()
	ok(t, r.gpu.Synchronize(t.Context()))
	equal(t, releases.Load(), 1)
	holds(t, r.stream, owner, 1, 5, 5, 1)
}
