package gpucore_test

import (
	"testing"

	"example.com/gpucore/bindings/go/gpucore"
)

func TestCallbacksRunInOrderAndMayCallIn(t *testing.T) {
	r := newRig(t)
	const count = 1000
	slice := must(gpucore.Zeros[int32](r.stream, 1))(t)
	other := use(r.gpu.NewStream(nil))(t)
	order := make(chan int32, count)
	collectMeanwhile(t)
	for i := range int32(count) {
		ok(t, r.stream.AddCallback(func(err error) {
			if err == nil && i == count/2 {
				err = slice.Close()
			}
			if err != nil {
				t.Error(err)
			}
			order <- i
		}))
		if i%100 == 0 {
			holds(t, other, use(gpucore.Upload(other, []int32{i}))(t), i)
		}
	}
	ok(t, r.gpu.Synchronize(t.Context()))
	equal(t, len(order), count)
	for i := range int32(count) {
		equal(t, receive(t, order), i)
	}
	refused(t, gpucore.Fill(r.stream, slice, 0), gpucore.ErrHandle)
}

func TestCallbackFollowsEarlierWorkAndHoldsUpNone(t *testing.T) {
	r := newRig(t)
	entered, leave := make(chan bool, 1), make(chan bool)
	open := r.gate(r.stream)
	defer close(leave)
	ok(t, r.stream.AddCallback(func(error) { entered <- true; <-leave }))
	stillBusy(t, r.stream)
	equal(t, len(entered), 0)
	open()
	receive(t, entered)
	roundTrip(r, 1, 2, 3)
	refused(t, r.stream.AddCallback(nil), gpucore.ErrArgument, "nil")
}
