package gpucore_test

import (
	"errors"
	"testing"

	"example.com/gpucore/bindings/go/gpucore"
)

func TestContextIsThePrimaryOne(t *testing.T) {
	r := newRig(t)
	equal(t, must(use(gpucore.Open(r.device.Device))(t).Native())(t), must(r.gpu.Native())(t))
	if free := must(r.gpu.FreeMemory())(t); free == 0 || free > r.device.Memory {
		t.Errorf("%d of %d bytes are free", free, r.device.Memory)
	}
}

func TestTwoDevices(t *testing.T) {
	first, second := newRigOn(t, gpucore.CPUDevice), newRigOn(t, gpucore.CPUDevice+1)
	add := first.kernel("add")
	here := use(gpucore.Upload(first.stream, []uint32{1, 2}))(t)
	there := use(gpucore.Empty[uint32](second.stream, 2))(t)
	ok(t, second.stream.WaitStream(first.stream))
	ok(t, gpucore.Copy(second.stream, there, here))
	holds(t, second.stream, there, 1, 2)
	equal(t, must(must(there.Native())(t).Info())(t),
		gpucore.PointerInfo{Kind: gpucore.PointerDevice, Device: second.device.Device})

	refused(t, first.stream.Launch(add, oneThread, there, 10, 1), gpucore.ErrArgument, "device")
	equal(t, must(first.gpu.CanAccessPeer(second.gpu))(t), true)
	ok(t, first.gpu.EnablePeerAccess(second.gpu))
	ok(t, first.stream.Launch(add, oneThread, there, 10, 1))
	ok(t, first.stream.Synchronize(t.Context()))
	holds(t, second.stream, there, 11, 2)
}

func TestFaultIsCitedByEveryLaterCall(t *testing.T) {
	isolated(t, func() {
		r := newRig(t)
		add := r.kernel("add")
		slice := use(gpucore.Zeros[uint32](r.stream, 1))(t)
		gate := use(gpucore.AllocatePinned[int32](r.gpu, 2, gpucore.Mapped|gpucore.Zeroed))(t)
		ok(t, r.gpu.Check())
		ok(t, r.stream.Launch(r.kernel("wait_for_gate"), oneThread, gate, int(10e9)))
		ok(t, r.stream.Launch(add, oneThread, gpucore.Address(256), 1, 1))
		heard := make(chan error, 1)
		ok(t, r.stream.AddCallback(func(err error) { heard <- err }))
		gate.Data()[0] = 1

		for _, err := range []error{
			r.stream.Synchronize(t.Context()), receive(t, heard), r.gpu.Check(), gpucore.Fill(r.stream, slice, 1),
		} {
			refused(t, err, gpucore.ErrDeviceFault, "restart")
			var detail *gpucore.Error
			if errors.As(err, &detail) && detail.DriverCode == 0 {
				t.Errorf("%v has no driver code", err)
			}
		}
	})
}
