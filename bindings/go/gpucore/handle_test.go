package gpucore_test

import (
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"
	"testing"

	"example.com/gpucore/bindings/go/gpucore"
)

func permutations(n int) [][]int {
	if n == 0 {
		return [][]int{{}}
	}
	var all [][]int
	for _, rest := range permutations(n - 1) {
		for at := range n {
			all = append(all, slices.Insert(slices.Clone(rest), at, n-1))
		}
	}
	return all
}

func TestCloseInEveryOrderTwice(t *testing.T) {
	isolated(t, func() {
		for _, order := range permutations(4) {
			gpu := must(gpucore.Open(gpucore.DefaultDevice))(t)
			pool := must(gpu.NewPool(nil))(t)
			stream := must(gpu.NewStream(nil))(t)
			slice := must(gpucore.Allocate[byte](t.Context(), stream, 4096, &gpucore.AllocateOptions{Pool: pool}))(t)
			ok(t, gpucore.Fill(stream, slice, 7))
			objects := []io.Closer{gpu, pool, stream, slice}
			equal(t, len(must(gpucore.LiveHandles())(t)), 4)
			for _, i := range order {
				ok(t, objects[i].Close())
				ok(t, objects[i].Close())
			}
			equal(t, len(must(gpucore.LiveHandles())(t)), 0)
		}
	})
}

func TestNilAndZeroObjects(t *testing.T) {
	r := newRig(t)
	for _, object := range []io.Closer{
		(*gpucore.Context)(nil), (*gpucore.Stream)(nil), (*gpucore.Event)(nil), (*gpucore.Pool)(nil),
		(*gpucore.Slice[int])(nil), (*gpucore.Array[int])(nil), (*gpucore.Pinned[int])(nil),
		(*gpucore.Registration)(nil), (*gpucore.Compiler)(nil), (*gpucore.Program)(nil), (*gpucore.Module)(nil),
		(*gpucore.Kernel)(nil), (*gpucore.Graph)(nil), (*gpucore.Partition)(nil),
		new(gpucore.Stream), new(gpucore.Slice[int]), new(gpucore.Pinned[int]), new(gpucore.Registration),
	} {
		ok(t, object.Close())
	}
	for _, err := range []error{
		errorOf((*gpucore.Context)(nil).NewStream(nil)),
		errorOf(new(gpucore.Context).Compile("", nil)),
		(*gpucore.Stream)(nil).Synchronize(t.Context()),
		errorOf((*gpucore.Stream)(nil).Native()),
		errorOf(gpucore.Zeros[int](nil, 1)),
		r.stream.Launch(nil, oneThread),
		r.stream.Wait(nil),
		r.stream.Replay(nil),
		gpucore.Download[int](r.stream, nil, nil),
		gpucore.Download(r.stream, nil, new(gpucore.Slice[int])),
		gpucore.Copy[int](r.stream, nil, nil),
		gpucore.CopyMany(r.stream, gpucore.CopyPair{}),
		errorOf((*gpucore.Array[int])(nil).Transpose()),
		errorOf(new(gpucore.Kernel).Info()),
		errorOf((*gpucore.Program)(nil).Bytes()),
		errorOf(gpucore.Variable[int](nil, "x")),
	} {
		refused(t, err, gpucore.ErrHandle)
	}
}

func TestCloseRacesWithUseAndWithItself(t *testing.T) {
	r := newRig(t)
	module := r.module()
	for range 50 {
		stream := must(r.gpu.NewStream(nil))(t)
		add := must(module.Kernel("add"))(t)
		slice := must(gpucore.Zeros[uint32](stream, 32))(t)
		pinned := must(gpucore.AllocatePinned[uint32](r.gpu, 32, 0))(t)
		uses := []func() error{
			func() error { return stream.Launch(add, gpucore.ForElements(32, 32), slice, 1, 32) },
			func() error { return gpucore.Copy(stream, pinned, slice) },
			func() error { return errorOf(add.Info()) },
			func() error { return errorOf(slice.Native()) },
		}
		closes := []func() error{stream.Close, add.Close, slice.Close, pinned.Close}
		var group sync.WaitGroup
		for i, call := range slices.Concat(uses, closes, closes) {
			group.Add(1)
			go func() {
				defer group.Done()
				if err := call(); err != nil && !(i < len(uses) && errors.Is(err, gpucore.ErrHandle)) {
					t.Error(err)
				}
			}()
		}
		group.Wait()
		for _, call := range uses {
			refused(t, call(), gpucore.ErrHandle)
		}
	}
}

func TestCollectorClosesWhatNoViewReaches(t *testing.T) {
	r := newRig(t)
	const size, markerSize = 12345, 54321
	view := must(must(gpucore.Upload(r.stream, ramp[byte](size)))(t).Range(2, 4))(t)
	must(gpucore.Empty[byte](r.stream, markerSize))(t)
	awaitCollection(t, "buffer", markerSize)
	holds(t, r.stream, view, 2, 3)
	equal(t, isLive(t, "buffer", size), true)
	runtime.KeepAlive(view)
	awaitCollection(t, "buffer", size)
}

func TestCollectorSparesWhatCMayReach(t *testing.T) {
	isolated(t, func() {
		r := newRig(t)
		data := must(gpucore.AllocatePinned[byte](r.gpu, 1001, gpucore.Zeroed))(t).Data()
		must(must(gpucore.Empty[byte](r.stream, 1002))(t).Native())(t)
		for range 3 {
			must(gpucore.Empty[byte](r.stream, 1003))(t)
			awaitCollection(t, "buffer", 1003)
		}
		equal(t, isLive(t, "buffer", 1002), true)
		equal(t, must(use(r.gpu.PinnedPool())(t).Stats())(t).Used, uint64(len(data)))
	})
}
