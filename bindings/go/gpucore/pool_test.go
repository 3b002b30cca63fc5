package gpucore_test

import (
	"testing"

	"example.com/gpucore/bindings/go/gpucore"
)

func TestPoolAccountsLimitsAndTrims(t *testing.T) {
	r := newRig(t)
	const limit = 8 << 20
	pool := use(r.gpu.NewPool(&gpucore.PoolOptions{Limit: limit}))(t)
	allocate := func(n int) (*gpucore.Slice[byte], error) {
		return gpucore.Allocate[byte](t.Context(), r.stream, n, &gpucore.AllocateOptions{Pool: pool})
	}
	first := must(allocate(5 << 20))(t)
	stats := must(pool.Stats())(t)
	equal(t, []uint64{stats.Used, stats.Limit, stats.ReleaseThreshold}, []uint64{5 << 20, limit, gpucore.Unlimited})
	refused(t, errorOf(allocate(5<<20)), gpucore.ErrOutOfMemory, "limit")

	ok(t, pool.SetLimit(gpucore.Unlimited))
	ok(t, must(allocate(5<<20))(t).Close())
	ok(t, first.Close())
	ok(t, pool.Trim(t.Context(), 0))
	ok(t, pool.SetReleaseThreshold(123))
	stats = must(pool.Stats())(t)
	if stats.PeakReserved < 10<<20 {
		t.Errorf("the peak of reserved memory is %d", stats.PeakReserved)
	}
	stats.PeakReserved = 0
	equal(t, stats, gpucore.PoolStats{PeakUsed: 10 << 20, Limit: gpucore.Unlimited, ReleaseThreshold: 123})
}

func TestDefaultPoolIsShared(t *testing.T) {
	r := newRig(t)
	native := must(use(r.gpu.Pool())(t).Native())(t)
	equal(t, must(use(r.gpu.Pool())(t).Native())(t), native)
	if must(use(r.gpu.NewPool(nil))(t).Native())(t) == native {
		t.Error("a new pool is the default one")
	}
}
