package gpucore_test

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"example.com/gpucore/bindings/go/gpucore"
)

// parkTime is long enough for a goroutine that waits to have given up its thread.
const parkTime = 40 * time.Millisecond

func background(call func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- call() }()
	return result
}

func pending[T any](t testing.TB, channel <-chan T) {
	t.Helper()
	select {
	case value := <-channel:
		t.Fatalf("the wait ended too soon, with %v", value)
	case <-time.After(parkTime):
	}
}

func TestWaitingGoroutinesHoldNoThreads(t *testing.T) {
	isolated(t, func() {
		const each = 200
		r := newRig(t)
		ctx := t.Context()
		slice := use(gpucore.Upload(r.stream, ramp[int32](4)))(t)
		pool := use(r.gpu.NewPool(&gpucore.PoolOptions{Limit: 256}))(t)
		full := use(gpucore.Allocate[byte](ctx, r.stream, 256, &gpucore.AllocateOptions{Pool: pool}))(t)
		start := use(r.stream.RecordTimed())(t)
		open := r.gate(r.stream)
		event := use(r.stream.RecordTimed())(t)
		ok(t, must(gpucore.Zeros[byte](r.stream, 1))(t).Close()) // For the trim to wait for.
		defaultPool := use(r.gpu.Pool())(t)
		// A trim leaves alone a block that another has just taken in hand, so one goes ahead of the rest.
		first := background(func() error { return defaultPool.Trim(ctx, 0) })
		pending(t, first)
		waits := []func() error{
			func() error { return event.Synchronize(ctx) },
			func() error { <-event.Done(); return nil },
			func() error { return errorOf(start.Elapsed(ctx, event)) },
			func() error { return r.stream.Synchronize(context.Background()) },
			func() error { return r.gpu.Synchronize(ctx) },
			func() error { return defaultPool.Trim(ctx, 0) },
			func() error {
				got := make([]int32, 4)
				err := gpucore.Download(r.stream, got, slice)
				sameElements(t, got, ramp[int32](4))
				return err
			},
			func() error {
				block, err := gpucore.AllocateWaiting[byte](ctx, r.stream, 256, &gpucore.AllocateOptions{Pool: pool})
				return errors.Join(err, block.Close())
			},
		}

		threads := func() int { return len(must(os.ReadDir("/proc/self/task"))(t)) }
		before := threads()
		results := make(chan error, each*len(waits))
		for i := range cap(results) {
			go func() { results <- waits[i%len(waits)]() }()
		}
		time.Sleep(10 * parkTime)
		pending(t, results)
		if added := threads() - before; added > each/2 {
			t.Errorf("%d goroutines took %d threads", cap(results), added)
		}
		open()
		ok(t, full.Close())
		ok(t, receive(t, first))
		for range cap(results) {
			ok(t, receive(t, results))
		}
	}, "GOMAXPROCS=8")
}

func TestAWaitIgnoresLaterWork(t *testing.T) {
	r := newRig(t)
	slice := use(gpucore.Upload(r.stream, ramp[int32](4)))(t)
	other := use(r.gpu.NewStream(nil))(t)
	kernel := r.kernel("wait_for_gate")
	later := use(gpucore.AllocatePinned[int32](r.gpu, 2, gpucore.Mapped|gpucore.Zeroed))(t)
	got := make([]int32, 4)
	ok(t, gpucore.Download(other, got, slice)) // A first one pins memory, which may hold up every other call.
	open := r.gate(r.stream)
	ok(t, gpucore.Fill(r.stream, slice, 7))
	ok(t, other.WaitStream(r.stream))
	results := []<-chan error{
		background(func() error { return other.Synchronize(t.Context()) }),
		background(func() error { return r.gpu.Synchronize(t.Context()) }),
		background(func() error { return gpucore.Download(other, got, slice) }),
	}
	time.Sleep(5 * parkTime)
	pending(t, results[2])

	ok(t, other.Launch(kernel, oneThread, later, time.Minute.Nanoseconds()))
	defer func() { later.Data()[0] = 1 }()
	open()
	for _, result := range results {
		ok(t, receive(t, result))
	}
	sameElements(t, got, []int32{7, 7, 7, 7})
	stillBusy(t, other)
}

func TestDoneFollowsEachEvent(t *testing.T) {
	r := newRig(t)
	finished := use(r.stream.Record())(t)
	ok(t, finished.Synchronize(t.Context()))
	select {
	case <-finished.Done():
	default:
		t.Error("the channel of a finished event is open")
	}

	open := r.gate(r.stream)
	event := must(r.stream.Record())(t)
	done := event.Done()
	equal(t, event.Done() == done, true)
	ok(t, event.Close())
	pending(t, done)
	open()
	receive(t, done)

	receive(t, event.Done())
	refused(t, errorOf(event.Query()), gpucore.ErrHandle)
}

func TestWaitsDoNotQueueBehindCallbacks(t *testing.T) {
	r := newRig(t)
	open := r.gate(r.stream)
	began, letGo := make(chan struct{}), make(chan struct{})
	defer close(letGo)
	ok(t, r.stream.AddCallback(func(error) { close(began); <-letGo }))
	open()
	receive(t, began)

	open = r.gate(r.stream)
	event := use(r.stream.Record())(t)
	done, result := event.Done(), background(func() error { return r.stream.Synchronize(t.Context()) })
	pending(t, result)
	open()
	receive(t, done)
	ok(t, receive(t, result))
}

func TestAFaultEndsEveryWait(t *testing.T) {
	isolated(t, func() {
		gpu := must(gpucore.Open(gpucore.DefaultDevice))(t)
		stream := must(gpu.NewStream(nil))(t)
		const source = "__global__ void fail(volatile int* flag) { while (!*flag) __nanosleep(100000); __trap(); }"
		kernel := must(must(gpu.Compile(source, nil))(t).Kernel("fail"))(t)
		flag := must(gpucore.AllocatePinned[int32](gpu, 1, gpucore.Mapped|gpucore.Zeroed))(t)
		options := &gpucore.AllocateOptions{Pool: must(gpu.NewPool(&gpucore.PoolOptions{Limit: 1}))(t)}
		allocate := func() (*gpucore.Slice[byte], error) {
			return gpucore.AllocateWaiting[byte](t.Context(), stream, 1, options)
		}
		use(allocate())(t)
		ok(t, stream.Launch(kernel, oneThread, flag))
		event := must(stream.Record())(t)
		done := event.Done()
		results := []<-chan error{
			background(func() error { return stream.Synchronize(t.Context()) }),
			background(func() error { return gpu.Synchronize(t.Context()) }),
			background(func() error { return errorOf(allocate()) }),
		}
		pending(t, done)
		flag.Data()[0] = 1
		receive(t, done)
		refused(t, errorOf(event.Query()), gpucore.ErrDeviceFault)
		for _, result := range results {
			refused(t, receive(t, result), gpucore.ErrDeviceFault)
		}
	})
}

func TestAPoolServesWaitersInOrder(t *testing.T) {
	r := newRig(t)
	pool := use(r.gpu.NewPool(&gpucore.PoolOptions{Limit: 1024}))(t)
	options := &gpucore.AllocateOptions{Pool: pool}
	allocate := func(ctx context.Context, size int) <-chan error {
		return background(func() error {
			slice, err := gpucore.AllocateWaiting[byte](ctx, r.stream, size, options)
			return errors.Join(err, slice.Close())
		})
	}
	held := use(gpucore.Allocate[byte](t.Context(), r.stream, 512, options))(t)
	refused(t, receive(t, allocate(t.Context(), 1025)), gpucore.ErrOutOfMemory, "raise the limit")
	refused(t, receive(t, allocate(shortly(t), 1024)), gpucore.ErrTimeout)

	ctx, cancel := context.WithCancel(t.Context())
	large := allocate(ctx, 1024)
	time.Sleep(3 * parkTime)
	small := allocate(t.Context(), 256)
	pending(t, small)
	cancel()
	refused(t, receive(t, large), gpucore.ErrInterrupted)
	ok(t, receive(t, small))

	large = allocate(t.Context(), 1024)
	pending(t, large)
	ok(t, held.Close())
	ok(t, receive(t, large))
}

func TestAClosedPinnedBlockIsReusedAfterItsWork(t *testing.T) {
	isolated(t, func() {
		const size = 1 << 20
		r := newRig(t)
		slice := use(gpucore.Empty[byte](r.stream, size))(t)
		block := must(gpucore.AllocatePinned[byte](r.gpu, size, 0))(t)
		copy(block.Data(), ramp[byte](size))
		open := r.gate(r.stream)
		pool := use(r.gpu.PinnedPool())(t)
		ok(t, pool.SetLimit(must(pool.Stats())(t).Reserved))

		next := background(func() error {
			block, err := gpucore.AllocatePinnedContext[byte](t.Context(), r.gpu, size, gpucore.WaitAtLimit|gpucore.Zeroed)
			return errors.Join(err, block.Close())
		})
		pending(t, next)
		ok(t, gpucore.CopyAsync(r.stream, slice, block))
		ok(t, block.Close())
		pending(t, next)
		open()
		ok(t, receive(t, next))
		holds(t, r.stream, slice, ramp[byte](size)...)
	})
}
