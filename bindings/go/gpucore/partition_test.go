package gpucore_test

import (
	"errors"
	"testing"

	"example.com/gpucore/bindings/go/gpucore"
)

func TestPartitionsAreDisjoint(t *testing.T) {
	r := newRig(t)
	module := use(r.gpu.Compile(`__global__ void mark(bool* used) {
		unsigned sm;
		asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
		used[sm] = true;
	}`, nil))(t)
	mark := use(module.Kernel("mark"))(t)
	partitions, err := r.gpu.Partition(gpucore.SMs(1))
	if errors.Is(err, gpucore.ErrUnavailable) {
		t.Skip(err)
	}
	ok(t, err)
	partitions = append(partitions, must(r.gpu.Partition(gpucore.Percent(25), gpucore.Rest()))(t)...)

	owners, granted := map[int]int{}, 0
	for i, partition := range partitions {
		count := must(use(partition, nil)(t).SMCount())(t)
		granted += count
		stream := use(r.gpu.NewStream(&gpucore.StreamOptions{Partition: partition}))(t)
		equal(t, must(stream.Info())(t).SMCount, count)
		marks, used := use(gpucore.Zeros[bool](stream, 1024))(t), make([]bool, 1024)
		ok(t, stream.Launch(mark, gpucore.ForElements(4*r.device.SMCount, 1), marks))
		ok(t, gpucore.Download(stream, used, marks))
		for sm := range used {
			if other, taken := owners[sm]; used[sm] && taken {
				t.Errorf("partitions %d and %d share SM %d", other, i, sm)
			} else if used[sm] {
				owners[sm] = i
			}
		}
	}
	equal(t, granted, r.device.SMCount)
	if len(owners) < len(partitions) || must(partitions[0].Native())(t) == 0 {
		t.Errorf("the partitions ran on %v", owners)
	}
}

func TestImpossiblePartitions(t *testing.T) {
	r := newRig(t)
	for _, request := range []gpucore.PartitionRequest{
		{}, gpucore.SMs(-1), gpucore.SMs(r.device.SMCount + 1), gpucore.Percent(101),
	} {
		err := errorOf(r.gpu.Partition(request))
		if errors.Is(err, gpucore.ErrUnavailable) {
			t.Skip(err)
		}
		refused(t, err, gpucore.ErrArgument)
	}
}
