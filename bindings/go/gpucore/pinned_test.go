package gpucore_test

import (
	"testing"

	"example.com/gpucore/bindings/go/gpucore"
)

func TestPinnedFlagsCanBeReadBack(t *testing.T) {
	r := newRig(t)
	for _, flags := range []gpucore.MemoryFlags{gpucore.Portable, gpucore.Mapped, gpucore.Portable | gpucore.WriteCombined} {
		pinned := use(gpucore.AllocatePinned[int64](r.gpu, 100, flags))(t)
		equal(t, must(gpucore.AddressOf(pinned.Data()[7:]).Info())(t),
			gpucore.PointerInfo{Kind: gpucore.PointerPinned, Device: r.device.Device, Flags: flags})
	}
}

func TestKernelsTakeMappedMemory(t *testing.T) {
	r := newRig(t)
	add := r.kernel("add")
	mapped := use(gpucore.AllocatePinned[uint32](r.gpu, 4, gpucore.Mapped|gpucore.Zeroed))(t)
	ok(t, r.stream.Launch(add, gpucore.ForElements(4, 4), mapped, 1, 4))
	ok(t, r.stream.Launch(add, gpucore.ForElements(2, 4), mapped.Data()[2:], 10, 2))
	ok(t, r.stream.Launch(add, oneThread, gpucore.AddressOf(mapped.Data()), 100, 1))
	ok(t, gpucore.KeepAlive(r.stream, mapped))
	ok(t, r.stream.Synchronize(t.Context()))
	sameElements(t, mapped.Data(), []uint32{101, 1, 11, 11})

	unmapped := use(gpucore.AllocatePinned[uint32](r.gpu, 4, 0))(t)
	refused(t, r.stream.Launch(add, oneThread, unmapped, 1, 1), gpucore.ErrArgument, "mapped")
}

func TestClosedPinnedMemoryIsOutOfReach(t *testing.T) {
	r := newRig(t)
	pinned := must(gpucore.AllocatePinned[uint32](r.gpu, 4, gpucore.Mapped))(t)
	view := must(gpucore.View(pinned, 4))(t)
	slice := use(gpucore.Zeros[uint32](r.stream, 4))(t)
	ok(t, pinned.Close())
	equal(t, pinned.Data(), nil)
	refused(t, gpucore.Copy(r.stream, pinned, slice), gpucore.ErrHandle)
	refused(t, gpucore.Copy(r.stream, view, slice), gpucore.ErrHandle)
	refused(t, r.stream.Launch(r.kernel("add"), oneThread, pinned, 1, 1), gpucore.ErrHandle)
	equal(t, use(gpucore.AllocatePinned[uint32](r.gpu, 0, 0))(t).Data(), []uint32{})
}

func TestPinnedPoolHoldsWhatWasAskedAndObeysItsLimit(t *testing.T) {
	r := newRig(t)
	size := uint64(1<<30 + 4096)
	if r.device.IsCPU {
		size = 16<<20 + 4096
	}
	pool := use(r.gpu.PinnedPool())(t)
	ok(t, pool.Trim(t.Context(), 0))
	before := must(pool.Stats())(t)
	pinned := must(gpucore.AllocatePinned[byte](r.gpu, int(size), 0))(t)
	if held := must(pool.Stats())(t).Reserved - before.Reserved; held < size || held > size+2<<20 {
		t.Errorf("%d bytes are held for %d", held, size)
	}
	ok(t, pool.SetLimit(before.Used+size))
	refused(t, errorOf(gpucore.AllocatePinned[byte](r.gpu, 1<<20, 0)), gpucore.ErrOutOfMemory, "limit")
	ok(t, pool.SetLimit(before.Limit))
	ok(t, pinned.Close())
	ok(t, pool.Trim(t.Context(), 0))
	equal(t, must(pool.Stats())(t).Reserved, before.Reserved)
}

func TestFlagsAndKindsPrintByName(t *testing.T) {
	equal(t, (gpucore.Portable | gpucore.Mapped | 1<<20).String(), "Portable|Mapped|0x100000")
	equal(t, gpucore.MemoryFlags(0).String(), "0")
	equal(t, gpucore.PointerRegistered.String(), "registered")
}
