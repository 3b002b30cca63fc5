package gpucore_test

import (
	"math"
	"testing"

	"example.com/gpucore/bindings/go/gpucore"
)

func TestStreamInfo(t *testing.T) {
	r := newRig(t)
	equal(t, must(r.stream.Info())(t), gpucore.StreamInfo{Device: r.device.Device, SMCount: r.device.SMCount})
	urgent := use(r.gpu.NewStream(&gpucore.StreamOptions{Priority: math.MinInt}))(t)
	if priority := must(urgent.Info())(t).Priority; priority >= 0 || priority < -100 {
		t.Errorf("the priority was clamped to %d", priority)
	}
}

func TestDefaultStreamIsShared(t *testing.T) {
	r := newRig(t)
	first, second := use(r.gpu.DefaultStream())(t), use(r.gpu.DefaultStream())(t)
	equal(t, must(first.Native())(t), must(second.Native())(t))
	ok(t, first.Close())
	holds(t, second, use(gpucore.Upload(second, []int{4}))(t), 4)
}

func TestStreamsRunApartUntilOneWaits(t *testing.T) {
	r := newRig(t)
	other := use(r.gpu.NewStream(nil))(t)
	slice := use(gpucore.Upload(r.stream, []uint32{1}))(t)
	add := r.kernel("add")
	ok(t, r.stream.Synchronize(t.Context()))

	open := r.gate(r.stream)
	ok(t, r.stream.Launch(add, oneThread, slice, 1, 1))
	equal(t, must(r.stream.Query())(t), false)
	holds(t, other, slice, 1)
	ok(t, other.WaitStream(r.stream))
	stillBusy(t, other)
	open()
	holds(t, other, slice, 2)
	ok(t, r.stream.Synchronize(t.Context()))
	equal(t, must(r.stream.Query())(t), true)
}

func TestAdoptStream(t *testing.T) {
	r := newRig(t)
	released := make(chan bool, 1)
	adopted := must(r.gpu.AdoptStream(must(r.stream.Native())(t), func() { released <- true }))(t)
	equal(t, must(adopted.Native())(t), must(r.stream.Native())(t))
	open := r.gate(r.stream)
	stillBusy(t, adopted)
	open()
	ok(t, adopted.Close())
	ok(t, r.gpu.Synchronize(t.Context()))
	receive(t, released)

	zero := use(r.gpu.AdoptStream(0, nil))(t)
	holds(t, zero, use(gpucore.Upload(zero, []int{4}))(t), 4)
}
