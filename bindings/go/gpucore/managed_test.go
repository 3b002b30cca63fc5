package gpucore_test

import (
	"testing"

	"example.com/gpucore/bindings/go/gpucore"
)

func TestManagedMemoryIsASliceThatKernelsTake(t *testing.T) {
	r := newRig(t)
	managed := use(gpucore.AllocateManaged[uint32](r.gpu, 3))(t)
	equal(t, withoutID(managed), "Managed[uint32](id, len=3)")
	values := managed.Data()
	copy(values, []uint32{1, 2, 3})
	equal(t, must(gpucore.AddressOf(values).Info())(t).Kind, gpucore.PointerManaged)

	ok(t, gpucore.Advise(r.gpu, values, gpucore.PreferDevice))
	ok(t, gpucore.Prefetch(r.stream, values))
	ok(t, r.stream.Launch(r.kernel("add"), oneThread, managed, 10, 1))
	ok(t, r.stream.Launch(r.kernel("add"), oneThread, values[2:], 20, 1))
	ok(t, gpucore.Fill(r.stream, gpucore.Host(values[1:2]), 5))
	ok(t, gpucore.PrefetchToHost(r.stream, values[1:]))
	ok(t, r.stream.Synchronize(t.Context()))
	sameElements(t, values, []uint32{11, 5, 23})
	refused(t, gpucore.Prefetch(r.stream, make([]uint32, 1)), gpucore.ErrArgument, "managed")
	refused(t, gpucore.Advise(r.gpu, values, 9), gpucore.ErrArgument, "advice 9")

	onDevice := use(gpucore.Empty[uint32](r.stream, 3))(t)
	ok(t, gpucore.CopyAsync(r.stream, onDevice, managed))
	ok(t, managed.Close())
	holds(t, r.stream, onDevice, 11, 5, 23)
	equal(t, managed.Data() == nil, true)
	refused(t, gpucore.Copy(r.stream, onDevice, managed), gpucore.ErrHandle, "managed memory")
}
