package gpucore_test

import (
	"testing"
	"time"

	"example.com/gpucore/bindings/go/gpucore"
)

func TestEventsOrderAndTimeWork(t *testing.T) {
	r := newRig(t)
	other := use(r.gpu.NewStream(nil))(t)
	start := use(r.stream.RecordTimed())(t)
	ok(t, start.Synchronize(t.Context()))
	began := time.Now()
	open := r.gate(r.stream)
	end, plain := use(r.stream.RecordTimed())(t), use(r.stream.Record())(t)
	if must(plain.Native())(t) == 0 {
		t.Error("the event has no native handle")
	}

	ok(t, other.Wait(plain))
	equal(t, must(plain.Query())(t), false)
	stillBusy(t, other)
	held := time.Since(began)
	open()
	ok(t, other.Synchronize(t.Context()))
	equal(t, must(plain.Query())(t), true)

	if elapsed := must(start.Elapsed(t.Context(), end))(t); elapsed < held/2 || elapsed > 100*held+time.Minute {
		t.Errorf("%v elapsed around a gate that was shut for %v", elapsed, held)
	}
	refused(t, errorOf(start.Elapsed(t.Context(), plain)), gpucore.ErrArgument, "tim")
}
