package gpucore_test

import (
	"strings"
	"testing"

	"example.com/gpucore/bindings/go/gpucore"
)

func TestKernelInfoAndOccupancy(t *testing.T) {
	kernel := newRig(t).kernel("use_shared")
	info := must(kernel.Info())(t)
	equal(t, []int{info.ParameterCount, info.StaticSharedBytes, info.MaxBlockThreads}, []int{2, 2048, 1024})
	if !strings.Contains(info.Signature, "use_shared(") || info.Registers == 0 {
		t.Errorf("got %+v", info)
	}
	equal(t, must(kernel.Occupancy(32, info.MaxDynamicSharedBytes))(t), 1)
	block := must(kernel.SuggestBlockSize(0))(t)
	if block%32 != 0 || must(kernel.Occupancy(block, 0))(t)*block < 1024 {
		t.Errorf("the suggested block has %d threads", block)
	}
	refused(t, errorOf(kernel.Occupancy(-1, 0)), gpucore.ErrArgument, "negative")
	refused(t, errorOf(kernel.SuggestBlockSize(-1)), gpucore.ErrArgument, "negative")
}
